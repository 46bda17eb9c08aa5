"""The floors that every method must beat."""

from typing import Self

import numpy as np
import pandas as pd

from catebench import CateEstimator, Sample
from catebench.stats.averages import mean_with_error


class Constant(CateEstimator):
    """The doubly robust average effect, for everyone."""

    uses_instrument = True

    def __init__(self, seed: int = 0, n_jobs: int | None = None) -> None:
        self.seed = seed
        self.n_jobs = n_jobs

    def fit(self, sample: Sample) -> Self:
        weight = sample.weight * (np.abs(sample.compliers.share) if sample.compliers else 1)
        self.effect_, self.error_ = mean_with_error(sample.dr_score, weight, sample.cluster)
        return self

    def predict(self, x: pd.DataFrame) -> np.ndarray:
        return np.full(len(x), self.effect_)

    def predict_std(self, x: pd.DataFrame) -> np.ndarray:
        return np.full(len(x), self.error_)


class Zero(CateEstimator):
    """No effect, for anyone."""

    ignores_data = True
    uses_instrument = True

    def __init__(self, seed: int = 0, n_jobs: int | None = None) -> None:
        self.seed = seed
        self.n_jobs = n_jobs

    def fit(self, sample: Sample) -> Self:
        return self

    def predict(self, x: pd.DataFrame) -> np.ndarray:
        return np.zeros(len(x))
