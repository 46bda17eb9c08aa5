"""The centred causal forest of Athey, Tibshirani and Wager (2019)."""

from typing import Any, Self

import numpy as np
import pandas as pd

from catebench import CateEstimator, Sample
from catebench.core.randomness import derive_seed
from catebench.core.setting_checks import (
    MAX_LEAF,
    MAX_TREES,
    require_count,
    require_number,
    require_switch,
)
from catebench.stats.level_effects import LevelEffects
from catebench.trees.forest import Forest, ForestSettings
from catebench.trees.targets import Mean, Slope
from catebench_plugins.estimators.split_columns import SplitColumns

MANY_LEVELS = 20


class CausalForest(CateEstimator):
    """An honest forest for the local slope of Y - m(x) on D - e(x), with standard errors.

    Each child of a split keeps `min_leaf` rows on each side of the mean of D - e(x). Trees cannot
    tell many small levels apart, so what they leave of such a category is added as random effects.
    """

    held_out_folds = None
    uses_instrument = True

    def __init__(
        self,
        n_trees: int = 2000,
        min_leaf: int = 5,
        column_share: float | None = None,
        split_on_propensity: bool = False,
        seed: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_trees = n_trees
        self.min_leaf = min_leaf
        self.column_share = column_share
        self.split_on_propensity = split_on_propensity
        self.seed = seed
        self.n_jobs = n_jobs

    def check_settings(self) -> None:
        super().check_settings()
        require_count("estimator.n_trees", self.n_trees, 1, MAX_TREES)
        require_count("estimator.min_leaf", self.min_leaf, 1, MAX_LEAF)
        if self.column_share is not None:
            require_number("estimator.column_share", self.column_share, 0, 1)
        require_switch("estimator.split_on_propensity", self.split_on_propensity)

    def grown_on(self, sample: Sample) -> Mean | None:
        """What the splits follow, if not the effect."""
        return None

    def fit(self, sample: Sample) -> Self:
        self.columns_ = SplitColumns(sample, self.split_on_propensity)
        self.forest_ = Forest(
            self.columns_.of(sample),
            self.columns_.schema.levels,
            Slope(*sample.residuals, sample.weight),
            sample.cluster,
            ForestSettings(self.n_trees, self.min_leaf, column_share=self.column_share),
            derive_seed(self.seed, "causal_forest"),
            grown_on=self.grown_on(sample),
        )
        self.levels_: dict[Any, LevelEffects] = {}
        for name, count in zip(sample.schema.names, sample.schema.levels, strict=True):
            if count > MANY_LEVELS:
                y, d = sample.residuals
                left = y - d * self.predict_held_out()
                left /= sample.compliers.share if sample.compliers else 1
                rows = sample.treatment, left, sample.weight, sample.cluster
                if (found := LevelEffects(_level(sample.x[name]), *rows)).is_real:
                    self.levels_[name] = found
        return self

    def predict(self, x: pd.DataFrame) -> np.ndarray:
        return self.forest_.predict(self.columns_.new(x)) + self._of_levels(x)[0]

    def predict_held_out(self) -> np.ndarray:
        return self.forest_.predict() + self._of_levels(None)[0]

    def predict_std(self, x: pd.DataFrame) -> np.ndarray:
        return np.sqrt(self.forest_.predict_std(self.columns_.new(x)) ** 2 + self._of_levels(x)[1])

    def predict_held_out_std(self) -> np.ndarray:
        return np.sqrt(self.forest_.predict_std() ** 2 + self._of_levels(None)[1])

    def count_trees(self) -> int:
        return self.n_trees

    def held_out_by_size(self, n_trees: int) -> np.ndarray:
        """The held-out predictions of the first `n_trees` trees."""
        return self.forest_.predict(n_trees=n_trees) + self._of_levels(None)[0]

    def importances(self) -> pd.Series:
        return pd.Series(self.forest_.importances(), index=self.columns_.schema.names)

    def _of_levels(self, x: pd.DataFrame | None) -> Any:
        """The random effects and their variances, for new rows or held out."""
        found = [
            np.array(one.predict(None if x is None else _level(x[name])))
            for name, one in self.levels_.items()
        ]
        return sum(found, np.zeros((2, 1)))


def _level(column: pd.Series) -> np.ndarray:
    """A missing or unseen level is 0."""
    return column.cat.codes.to_numpy(int) + 1


class PropensityForest(CausalForest):
    """Wager and Athey's propensity trees: split on the treatment, and blind to the outcomes."""

    def grown_on(self, sample: Sample) -> Mean:
        return Mean(sample.treatment, sample.weight)
