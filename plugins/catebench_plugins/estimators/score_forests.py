"""Regression forests on a score whose conditional mean is the CATE (Strittmatter 2019, 4.3.2)."""

from typing import Self

import numpy as np
import pandas as pd

from catebench import CateEstimator, Sample
from catebench.core.errors import require_choice
from catebench.core.randomness import derive_seed
from catebench.core.setting_checks import MAX_LEAF, MAX_TREES, require_count, require_number
from catebench.trees.forest import Forest, ForestSettings
from catebench.trees.targets import Mean

CROSS_FITTINGS = ("both", "one", "none")


def cross_fitting_parts(sample: Sample, cross_fitting: str) -> list[np.ndarray]:
    """The rows of each model to average: `both` halves of the clusters, `one`, or `none` split off.

    These are the halves of `nuisance=forest nuisance.folds=2`, under which a half's scores come
    from the other half alone.
    """
    if cross_fitting == "none":
        return [np.ones(len(sample), dtype=bool)]
    first = sample.folds(2) == 0
    return [first, ~first] if cross_fitting == "both" else [first]


class RandomForest(CateEstimator):
    """An honest forest on the doubly robust score, grown on each half of the clusters in turn."""

    held_out_folds = None
    uses_instrument = True

    def __init__(
        self,
        n_trees: int = 1000,
        min_leaf: int = 10,
        column_share: float | None = 2 / 3,
        columns_per: str = "split",
        cross_fitting: str = "both",
        seed: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_trees = n_trees
        self.min_leaf = min_leaf
        self.column_share = column_share
        self.columns_per = columns_per
        self.cross_fitting = cross_fitting
        self.seed = seed
        self.n_jobs = n_jobs

    def check_settings(self) -> None:
        super().check_settings()
        require_count("estimator.n_trees", self.n_trees, 1, MAX_TREES)
        require_count("estimator.min_leaf", self.min_leaf, 1, MAX_LEAF)
        if self.column_share is not None:
            require_number("estimator.column_share", self.column_share, 0, 1)
        require_choice("estimator.columns_per", self.columns_per, ["split", "tree"])
        require_choice("estimator.cross_fitting", self.cross_fitting, CROSS_FITTINGS)

    def score(self, sample: Sample) -> np.ndarray:
        return sample.dr_score

    def fit(self, sample: Sample) -> Self:
        settings = ForestSettings(
            self.n_trees,
            self.min_leaf,
            column_share=self.column_share,
            columns_per_tree=self.columns_per == "tree",
        )
        codes, levels, score = (
            sample.schema.codes(sample.x),
            sample.schema.levels,
            self.score(sample),
        )
        self.forests_ = []
        for index, part in enumerate(cross_fitting_parts(sample, self.cross_fitting)):
            target, seed = Mean(score, sample.weight * part), derive_seed(self.seed, "half", index)
            self.forests_.append(Forest(codes, levels, target, sample.cluster, settings, seed))
        return self

    def predict(self, x: pd.DataFrame) -> np.ndarray:
        codes = self.sample_.schema.codes(x)
        return np.mean([forest.predict(codes) for forest in self.forests_], axis=0)

    def predict_held_out(self) -> np.ndarray:
        return self.held_out_by_size(None)

    def count_trees(self) -> int:
        return self.n_trees

    def held_out_by_size(self, n_trees: int | None) -> np.ndarray:
        """The held-out predictions of each forest's first `n_trees` trees."""
        return np.mean([forest.predict(n_trees=n_trees) for forest in self.forests_], axis=0)

    def importances(self) -> pd.Series:
        shares = np.mean([forest.importances() for forest in self.forests_], axis=0)
        return pd.Series(shares, index=self.sample_.schema.names)


class ModifiedOutcome(RandomForest):
    """The same forest on Y (D - p) / (p (1 - p)), with no adjustment for the outcome's level.

    p is the treated share in a simple trial, and otherwise the propensity.
    """

    uses_instrument = False

    def score(self, sample: Sample) -> np.ndarray:
        p = sample.treated_share if sample.is_simple_trial else sample.propensity
        return sample.outcome * (sample.treatment - p) / (p * (1 - p))
