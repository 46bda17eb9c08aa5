"""What the single trees share: the honest split, effects per node, and their tables."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from catebench import CateEstimator, Sample
from catebench.contracts.tree_node import Node
from catebench.core.randomness import cluster_folds, generator
from catebench.inference.estimate import Estimate
from catebench.inference.node_effects import node_table
from catebench.trees.pruning import PrunedTree
from catebench_plugins.estimators import tree_wording
from catebench_plugins.estimators.split_columns import SplitColumns


@dataclass(frozen=True, eq=False)
class EstimatedTree:
    tree: PrunedTree
    members: list[np.ndarray]  # each node's rows of the estimation half
    estimates: list[Estimate]
    effects: np.ndarray  # to predict with: a node that is not estimable takes its parent's


class HonestTree(CateEstimator):
    """Half of the clusters grow and prune a tree, and the other half estimate its effects."""

    folds: int
    seed: int
    trees_: list[EstimatedTree]

    def grow(self, sample: Sample, codes: np.ndarray, fold: np.ndarray) -> PrunedTree:
        raise NotImplementedError

    def estimate(self, sample: Sample, rows: np.ndarray) -> Estimate:
        raise NotImplementedError

    def fit_trees(self, sample: Sample, parts: list[np.ndarray], with_propensity: bool) -> None:
        self.columns_ = SplitColumns(sample, with_propensity)
        codes, self.trees_ = self.columns_.of(sample), []
        for part in parts:
            fold, estimating = self._split(sample, part)
            tree = self.grow(sample, codes, fold)
            members = [rows[estimating[rows]] for rows in tree.members(codes)]
            estimates = [self.estimate(sample, rows) for rows in members]
            effects = np.array([estimate.value for estimate in estimates])
            overall = (
                np.average(sample.dr_score, weights=sample.weight) if estimates[0].reason else 0
            )
            for node, parent in enumerate(tree.parent):
                if estimates[node].reason:
                    effects[node] = effects[parent] if node else overall
            self.trees_.append(EstimatedTree(tree, members, estimates, effects))

    def predict(self, x: pd.DataFrame) -> np.ndarray:
        return self._effects(self._codes(x))

    def leaves(self, x: pd.DataFrame) -> np.ndarray:
        """The node number of each row's leaf, in the first tree."""
        return self.trees_[0].tree.leaves(self._codes(x))

    def tree_nodes(self) -> list[Node]:
        """The first tree's nodes, with their rows of the estimation half."""
        first, sample = self.trees_[0], self.sample_
        codes = self.columns_.of(sample)
        rules = tree_wording.rules(first.tree, self.columns_.schema, codes, sample.cluster)
        parts = zip(first.members, first.tree.parent.tolist(), rules, first.estimates, strict=True)
        return [Node(rows, parent, *words, estimate) for rows, parent, words, estimate in parts]

    def nodes(self) -> pd.DataFrame:
        """The table of the first tree: its rules, and counts and effects in the estimation half."""
        return node_table(self.tree_nodes(), self.sample_)

    def details(self) -> dict[str, pd.DataFrame]:
        return {"tree": self.nodes(), "pruning": tree_wording.pruning_curve(self.trees_[0].tree)}

    def predict_rows(self, sample: Sample, rows: np.ndarray) -> np.ndarray:
        """Unlike new rows, these have a propensity already."""
        return self._effects(self.columns_.of(sample)[rows])

    def _codes(self, x: pd.DataFrame) -> np.ndarray:
        return self.columns_.new(x, np.concatenate([one.tree.sources for one in self.trees_]))

    def _effects(self, codes: np.ndarray) -> np.ndarray:
        return np.mean([one.effects[one.tree.leaves(codes)] for one in self.trees_], axis=0)

    def _split(self, sample: Sample, part: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The growing half's pruning folds, with -1 for all other rows; and the estimation half."""
        rng = generator(self.seed, "honesty")

        def deal(rows: np.ndarray, count: int) -> np.ndarray:
            fold = np.full(len(sample), -1)
            fold[rows] = cluster_folds(sample.cluster[rows], sample.treatment[rows], count, rng)
            return fold

        half = deal(part, 2)
        return deal(half == 1, self.folds), half == 0
