"""One tree, pruned by cost complexity on held-out folds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from catebench.parallel import thread_map
from catebench.trees.binning import Binning, Bins
from catebench.trees.growing import LEAF, Tree, grow, route
from catebench.trees.jit import kernel
from catebench.trees.rules import Rule
from catebench.trees.targets import Mean, Slope

# A single tree's thresholds are read by people, so it gets four times a forest's cuts.
RESOLUTION = 4
N_PENALTIES = 200


@dataclass(frozen=True)
class PruningCurve:
    """From the largest tree to the root: the held-out error of each penalty."""

    n_leaves: np.ndarray
    mse: np.ndarray
    mse_se: np.ndarray  # of the difference from the root's error, over the folds
    chosen: int


class PrunedTree:
    """Grown on `grown_on`, and pruned to the size whose leaf means best predict `scored`.

    Rows with fold -1 take no part. The nodes are numbered breadth first from the root, 0.
    """

    def __init__(
        self,
        matrix: np.ndarray,
        levels: np.ndarray,
        rule: Rule,
        grown_on: Mean | Slope,
        scored: Mean,
        fold: np.ndarray,
        cluster: np.ndarray,
    ) -> None:
        self.binning = Binning(matrix[fold >= 0], levels, RESOLUTION)
        bins, data = self.binning.bin(matrix, cluster), grown_on.growing_data()
        moments = scored.moments()[:, :2]
        # The folds only choose a penalty, for which each covariate's coarse cuts are enough.
        coarse = [index for index, column in enumerate(self.binning.columns) if not column.is_finer]

        def grow_on(chosen: np.ndarray, columns: Sequence[int]) -> Tree:
            tries, state = np.array([len(columns)]), np.zeros(1, np.uint64)
            return grow(rule, bins, data, _rows(chosen), np.array(columns, np.uint32), tries, state)

        full = grow_on(fold >= 0, range(len(self.binning.columns)))
        gains = full.gain[full.column != LEAF].astype(float)
        grid = np.geomspace(gains.min() / 2, gains.max(), N_PENALTIES) if len(gains) else gains
        penalties = np.append(grid, np.inf)

        def held_out_loss(held: int) -> np.ndarray:
            training = (fold >= 0) & (fold != held)
            tree = grow_on(training, coarse)
            weight, total = _node_sums(tree, bins, training, moments).T
            mean = total / np.maximum(weight, 1e-300)
            weight, total = _node_sums(tree, bins, fold == held, moments).T
            # Gains grow with the sample, so a smaller sample meets a smaller penalty.
            shrunk = penalties * training.sum() / (fold >= 0).sum()
            return _prune(tree, weight * mean**2 - 2 * total * mean, shrunk)[1]

        losses = np.array(list(thread_map(held_out_loss, np.unique(fold[fold >= 0]))))
        splits, n_leaves = _prune(full, np.ones(len(full.gain)), penalties)
        chosen = len(penalties) - 1 - int(np.argmin(losses.sum(axis=0)[::-1]))
        self.tree = _keep_splits(full, splits[:, chosen])

        weight, response = scored.weight[fold >= 0], scored.response[fold >= 0]
        unit = scored.scale**2 / weight.sum()
        mse = (losses.sum(axis=0) + np.sum(weight * response**2)) * unit
        spread = (losses - losses[:, -1:]).std(axis=0) * np.sqrt(len(losses)) * unit
        self.curve = PruningCurve(n_leaves.astype(int), mse, spread, chosen)

    @property
    def parent(self) -> np.ndarray:
        """Each node's parent; the root's is -1."""
        return np.append(-1, np.repeat(np.flatnonzero(self.tree.column != LEAF), 2))

    @property
    def is_leaf(self) -> np.ndarray:
        return self.tree.column == LEAF

    def members(self, matrix: np.ndarray) -> list[np.ndarray]:
        """The rows of `matrix` in each node."""
        rows = np.arange(len(matrix), dtype=np.uint32)
        span = route(self.tree, self.binning.bin(matrix).by_column, rows)
        return [rows[start:end] for start, end in span]

    def leaves(self, matrix: np.ndarray) -> np.ndarray:
        """The node number of each row's leaf."""
        leaf = np.empty(len(matrix), dtype=int)
        for node, rows in enumerate(self.members(matrix)):
            if self.is_leaf[node]:
                leaf[rows] = node
        return leaf


def _rows(chosen: np.ndarray) -> np.ndarray:
    return np.flatnonzero(chosen).astype(np.uint32)


def _node_sums(tree: Tree, bins: Bins, chosen: np.ndarray, values: np.ndarray) -> np.ndarray:
    rows = _rows(chosen)
    span = route(tree, bins.by_column, rows)
    running = np.vstack([np.zeros(values.shape[1]), np.cumsum(values[rows], axis=0)])
    return running[span[:, 1]] - running[span[:, 0]]


@kernel
def _prune(tree: Tree, cost: np.ndarray, penalties: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each penalty per leaf: the nodes worth splitting, and the `cost` of the leaves left."""
    count = len(tree.column)
    splits = np.zeros((count, len(penalties)), np.bool_)
    profit, below = np.zeros(count), np.empty(count)
    totals = np.empty(len(penalties))
    for index in range(len(penalties)):
        for node in range(count - 1, -1, -1):
            child, net = tree.left[node], 0.0
            if tree.column[node] != LEAF:
                net = tree.gain[node] - penalties[index] + profit[child] + profit[child + 1]
            splits[node, index] = net > 0
            profit[node] = max(net, 0.0)
            below[node] = below[child] + below[child + 1] if net > 0 else cost[node]
        totals[index] = below[0]
    return splits, totals


def _keep_splits(tree: Tree, splits: np.ndarray) -> Tree:
    nodes, left = [0], []
    for node in nodes:
        left.append(len(nodes))
        if splits[node]:
            nodes += [tree.left[node], tree.left[node] + 1]
    column = np.where(splits[nodes], tree.column[nodes], LEAF).astype(np.int32)
    return Tree(column, tree.mask[nodes], np.array(left, np.int32), tree.gain[nodes])
