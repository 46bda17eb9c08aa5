"""The centred causal forest of Athey, Tibshirani and Wager (2019)."""

from typing import Self

import numpy as np
import pandas as pd

from catebench import CateEstimator, Sample
from catebench.errors import require_choice
from catebench.sampling import derive_seed
from catebench.trees.forest import Forest, ForestSettings
from catebench.trees.targets import Mean, Slope


class CausalForest(CateEstimator):
    """An honest forest for the local slope of Y - m(x) on D - e(x), with standard errors.

    Each child of a split keeps `min_leaf` rows on each side of the mean of D - e(x). With
    `split_on="treatment"` the trees are propensity trees, which never see an outcome as they grow.
    """

    held_out_folds = None

    def __init__(
        self,
        n_trees: int = 2000,
        min_leaf: int = 5,
        column_share: float | None = None,
        split_on: str = "effect",
        seed: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_trees = n_trees
        self.min_leaf = min_leaf
        self.column_share = column_share
        self.split_on = split_on
        self.seed = seed
        self.n_jobs = n_jobs

    def fit(self, sample: Sample) -> Self:
        require_choice("split_on", self.split_on, ["effect", "treatment"])
        settings = ForestSettings(self.n_trees, self.min_leaf, column_share=self.column_share)
        self.forest_ = Forest(
            sample.schema.codes(sample.x),
            sample.schema.levels,
            Slope(*sample.residuals, sample.weight),
            sample.cluster,
            settings,
            derive_seed(self.seed, "causal_forest"),
            grown_on=Mean(sample.treatment, sample.weight)
            if self.split_on == "treatment"
            else None,
        )
        return self

    def predict(self, x: pd.DataFrame) -> np.ndarray:
        return self.forest_.predict(self.sample_.schema.codes(x))

    def predict_held_out(self) -> np.ndarray:
        return self.forest_.predict()

    def predict_std(self, x: pd.DataFrame) -> np.ndarray:
        return self.forest_.predict_std(self.sample_.schema.codes(x))

    def predict_held_out_std(self) -> np.ndarray:
        return self.forest_.predict_std()

    def held_out_by_size(self, n_trees: int) -> np.ndarray:
        """The held-out predictions of the first `n_trees` trees."""
        return self.forest_.predict(n_trees=n_trees)

    def importances(self) -> pd.Series:
        return pd.Series(self.forest_.importances(), index=self.sample_.schema.names)
