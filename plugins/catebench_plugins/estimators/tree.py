"""The honest regression tree of Strittmatter (2019), Section 4.3.1."""

from typing import Self

import numpy as np
import pandas as pd

from catebench import CateEstimator, Sample
from catebench.errors import require_range
from catebench.sampling import cluster_folds, generator
from catebench.stats.averages import mean_with_error
from catebench.trees.pruning import PrunedTree
from catebench.trees.rules import MEAN, Rule
from catebench.trees.targets import Mean
from catebench_plugins.estimators import tree_tables
from catebench_plugins.estimators.score_forests import cross_fitting_parts


def honest_split(
    sample: Sample, part: np.ndarray, folds: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Halve the clusters of `part`: the growing half's pruning folds (else -1), and the other."""
    require_range("folds", folds, 2)
    rng, half, fold = generator(seed, "honesty"), np.full(len(sample), -1), np.full(len(sample), -1)
    half[part] = cluster_folds(sample.cluster[part], sample.treatment[part], 2, rng)
    growing = half == 1 if (half == 1).any() else part
    fold[growing] = cluster_folds(sample.cluster[growing], sample.treatment[growing], folds, rng)
    return fold, half == 0


def inherit(values: np.ndarray, parent: np.ndarray) -> np.ndarray:
    """Give each node without a value that of its nearest ancestor with one."""
    values = values.copy()
    for node in range(1, len(values)):
        if np.isnan(values[node]):
            values[node] = values[parent[node]]
    return values


class ScoreTree(CateEstimator):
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

    def fit(self, sample: Sample) -> Self:
        require_range("min_leaf", self.min_leaf, 1)
        parts = cross_fitting_parts(sample, self.cross_fitting)
        self.trees_ = [self._grow(sample, part) for part in parts]
        return self

    def predict(self, x: pd.DataFrame) -> np.ndarray:
        codes = self.sample_.schema.codes(x)
        effects = [
            inherit(nodes["effect"].to_numpy(), tree.parent)[tree.leaves(codes)]
            for tree, nodes in self.trees_
        ]
        return np.mean(effects, axis=0)

    def leaves(self, x: pd.DataFrame) -> np.ndarray:
        """The node number of each row's leaf, in the first tree."""
        return self.trees_[0][0].leaves(self.sample_.schema.codes(x))

    def details(self) -> dict[str, pd.DataFrame]:
        tree, nodes = self.trees_[0]
        table = tree_tables.structure(tree, self.sample_.schema).join(nodes)
        return {"tree": table, "pruning": tree_tables.pruning_curve(tree)}

    def _grow(self, sample: Sample, part: np.ndarray) -> tuple[PrunedTree, pd.DataFrame]:
        codes, score, weight = sample.schema.codes(sample.x), sample.dr_score, sample.weight
        fold, estimating = honest_split(sample, part, self.folds, self.seed)
        target, rule = Mean(score, weight * (fold >= 0)), Rule(MEAN, int(self.min_leaf))
        tree = PrunedTree(codes, sample.schema.levels, rule, target, target, fold)

        nodes = []
        for members in tree.members(codes):
            rows = members[estimating[members]]
            node = {"n_rows": len(rows), "share": weight[rows].sum() / weight[estimating].sum()}
            if len(rows):
                estimate = mean_with_error(score[rows], weight[rows], sample.cluster[rows])
                node["effect"], node["se"] = estimate
            nodes.append(node | {"note": "" if len(rows) else "not estimable: no estimation rows"})
        return tree, pd.DataFrame(nodes)
