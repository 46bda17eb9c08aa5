"""How the outcome's noise varies with the covariates."""

import numpy as np

from catebench.data.sample import Sample
from catebench.trees.forest import Forest, ForestSettings
from catebench.trees.targets import Mean


def relative_variances(
    sample: Sample, residual: np.ndarray, codes: np.ndarray, levels: np.ndarray, seed: int
) -> np.ndarray:
    """Each row's, around 1, from a held-out forest with large leaves."""
    # A few huge outcomes would decide every split.
    squares = np.minimum(residual**2, np.quantile(residual**2, 0.97))
    if not squares.any():
        return np.ones(len(sample))
    target = Mean(squares / squares.mean(), sample.weight)
    settings = ForestSettings(100, min_leaf=max(15, len(sample) // 100))
    return Forest(codes, levels, target, sample.cluster, settings, seed, False).predict()
