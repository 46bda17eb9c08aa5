"""The honest regression tree of Strittmatter (2019), Section 4.3.1."""

from typing import Self

import numpy as np

from catebench import Sample
from catebench.core.errors import require_choice
from catebench.core.setting_checks import MAX_LEAF, require_count
from catebench.inference.estimands import ESTIMANDS
from catebench.inference.estimate import Estimate, thin_arm
from catebench.trees.pruning import PrunedTree
from catebench.trees.rules import MEAN, Rule
from catebench.trees.targets import Mean
from catebench_plugins.estimators.honest_tree import HonestTree
from catebench_plugins.estimators.score_forests import CROSS_FITTINGS, cross_fitting_parts


class ScoreTree(HonestTree):
    """An honest tree on the doubly robust score, pruned by cross-validation over clusters.

    Half of the clusters grow and prune the tree, with `min_leaf` rows a leaf; the other half
    estimate its effects.
    """

    def __init__(
        self,
        min_leaf: int = 50,
        folds: int = 10,
        cross_fitting: str = "none",
        seed: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.min_leaf = min_leaf
        self.folds = folds
        self.cross_fitting = cross_fitting
        self.seed = seed
        self.n_jobs = n_jobs

    def check_settings(self) -> None:
        super().check_settings()
        require_count("estimator.min_leaf", self.min_leaf, 1, MAX_LEAF)
        require_count("estimator.folds", self.folds, 2, 100)
        require_choice("estimator.cross_fitting", self.cross_fitting, CROSS_FITTINGS)

    def fit(self, sample: Sample) -> Self:
        self.fit_trees(sample, cross_fitting_parts(sample, self.cross_fitting), False)
        return self

    def grow(self, sample: Sample, codes: np.ndarray, fold: np.ndarray) -> PrunedTree:
        target = Mean(sample.dr_score, sample.weight * (fold >= 0))
        rule = Rule(MEAN, int(self.min_leaf))
        return PrunedTree(codes, sample.schema.levels, rule, target, target, fold, sample.cluster)

    def estimate(self, sample: Sample, rows: np.ndarray) -> Estimate:
        if reason := thin_arm(sample.treatment[rows], sample.cluster[rows]):
            return Estimate(reason=reason)
        return ESTIMANDS["ate"].score(sample).take(rows).average()
