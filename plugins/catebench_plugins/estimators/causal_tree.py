"""The causal tree with matching of Brand, Xu, Koch and Geraldo (2019)."""

from dataclasses import replace
from typing import Self

import numpy as np

from catebench import Sample
from catebench.contracts.tree_node import Node
from catebench.core.errors import require_choice
from catebench.core.setting_checks import MAX_LEAF, require_count, require_number, require_switch
from catebench.inference.estimate import Estimate
from catebench.inference.matched import matched_estimate
from catebench.trees.pruning import PrunedTree
from catebench.trees.rules import CONTRAST, Rule
from catebench.trees.targets import Mean, Slope
from catebench_plugins.estimators.honest_tree import HonestTree


class CausalTree(HonestTree):
    """Athey and Imbens's honest causal tree, with matched effects and errors in every node.

    Splits maximise a N t^2 - (1 - a)(1 + n_train / n_est) N (v1 / N1 + v0 / N0), with a = `alpha`,
    and leave `min_arm` treated and as many control rows in each leaf. Raw differences would find
    confounding and call it heterogeneity, so t compares the arms' Y - m(x) under overlap weights.
    Pruning minimises the held-out R-loss.
    """

    def __init__(
        self,
        min_arm: int = 25,
        alpha: float = 0.5,
        folds: int = 10,
        neighbours: int = 4,
        estimand: str = "ate",
        split_on_propensity: bool = True,
        seed: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.min_arm = min_arm
        self.alpha = alpha
        self.folds = folds
        self.neighbours = neighbours
        self.estimand = estimand
        self.split_on_propensity = split_on_propensity
        self.seed = seed
        self.n_jobs = n_jobs

    def check_settings(self) -> None:
        super().check_settings()
        require_count("estimator.min_arm", self.min_arm, 2, MAX_LEAF)
        require_number("estimator.alpha", self.alpha, 0.01, 1)
        require_count("estimator.folds", self.folds, 2, 100)
        require_count("estimator.neighbours", self.neighbours, 1, 100)
        require_choice("estimator.estimand", self.estimand, ["ate", "att"])
        require_switch("estimator.split_on_propensity", self.split_on_propensity)

    def fit(self, sample: Sample) -> Self:
        self.fit_trees(sample, [np.ones(len(sample), dtype=bool)], self.split_on_propensity)
        return self

    def grow(self, sample: Sample, codes: np.ndarray, fold: np.ndarray) -> PrunedTree:
        (y, d), weight = sample.residuals, sample.weight * (fold >= 0)
        # |D - e(x)| is 1 - e(x) for the treated and e(x) for controls: the overlap weight.
        grown_on = Slope(y, sample.treatment, weight * np.abs(d))
        penalty = (1 - self.alpha) / self.alpha * (1 + (fold >= 0).sum() / (fold < 0).sum())
        rule = Rule(CONTRAST, 1, int(self.min_arm), 0.0, float(penalty))
        scored = Mean(y / d, weight * d**2)
        return PrunedTree(
            codes, self.columns_.schema.levels, rule, grown_on, scored, fold, sample.cluster
        )

    def tree_nodes(self) -> list[Node]:
        return [
            replace(node, neighbours=self.neighbours, is_matched=True)
            for node in super().tree_nodes()
        ]

    def estimate(self, sample: Sample, rows: np.ndarray) -> Estimate:
        return matched_estimate(sample, rows, self.estimand, self.neighbours)
