"""The Bayesian causal forest of Hahn, Murray and Carvalho (2020), from stochtree."""

from typing import Self

import numpy as np
import pandas as pd

from catebench import CateEstimator, Sample, Unsupported
from catebench.core.randomness import derive_seed
from catebench.core.setting_checks import require_count

try:
    from stochtree import BCFModel
except ImportError as error:
    raise ImportError("it needs stochtree. Type: pip install stochtree") from error


class BayesianCausalForest(CateEstimator):
    """stochtree's Bayesian causal forest, on the shared propensity. Needs the `bcf` extra."""

    def __init__(self, draws: int = 500, seed: int = 0, n_jobs: int | None = None) -> None:
        self.draws = draws
        self.seed = seed
        self.n_jobs = n_jobs

    def check_settings(self) -> None:
        super().check_settings()
        require_count("estimator.draws", self.draws, 2, 100_000)

    def fit(self, sample: Sample) -> Self:
        if sample.is_weighted:
            raise Unsupported("The Bayesian causal forest takes no population weights.")
        # The outcome's forest adjusts for all controls; the effect's forest sees only `x`.
        schema, controls = sample.control_schema, sample.controls
        others = [name for name in schema.names if name not in sample.schema.names]
        x = self.matrix(sample.x)
        matrix = np.column_stack([x, *([schema.select(others).matrix(controls)] if others else [])])
        self.width_, self.model_ = matrix.shape[1], BCFModel()
        self.model_.sample(
            X_train=matrix,
            Z_train=sample.treatment.copy(),
            y_train=sample.outcome.copy(),
            propensity_train=sample.propensity,
            num_mcmc=self.draws,
            general_params={"random_seed": derive_seed(self.seed, "bcf"), "num_threads": 1},
            treatment_effect_forest_params={"keep_vars": list(range(x.shape[1]))},
        )
        return self

    def predict(self, x: pd.DataFrame) -> np.ndarray:
        return self._posterior(x).mean(axis=1)

    def predict_std(self, x: pd.DataFrame) -> np.ndarray:
        if self.sample_.is_clustered:
            raise Unsupported("The posterior of the Bayesian causal forest ignores clusters.")
        return self._posterior(x).std(axis=1)

    def caveats(self, sample: Sample) -> list[str]:
        return ["It ignores clusters."] if sample.is_clustered else []

    def _posterior(self, x: pd.DataFrame) -> np.ndarray:
        known = self.matrix(x)
        matrix = np.pad(known, [(0, 0), (0, self.width_ - known.shape[1])])
        treated, half = np.ones(len(x)), np.full(len(x), 0.5)
        return self.model_.predict(X=matrix, Z=treated, propensity=half, terms="cate")
