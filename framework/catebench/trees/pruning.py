"""One tree, pruned by cost complexity on held-out folds."""

from dataclasses import dataclass

import numpy as np

from catebench.core.parallel import thread_map
from catebench.trees.binning import Binning
from catebench.trees.growing import grow_greedily
from catebench.trees.jit import announce, kernel
from catebench.trees.rules import Rule, with_lanes
from catebench.trees.targets import Mean, Slope
from catebench.trees.tree import ALL_LEFT, Tree, find_leaves, is_leaf, node_sums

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
        announce(_prune)
        taken = fold >= 0
        matrix, fold = np.asfortranarray(matrix[taken]), fold[taken]
        moments = np.ascontiguousarray(scored.moments()[taken])
        self.binning = Binning(matrix, levels, RESOLUTION)
        bins = self.binning.bin(matrix, cluster[taken])
        data = with_lanes(rule, grown_on.growing_data()[taken])
        # The folds only choose a penalty, for which each covariate's coarse cuts are enough.
        coarse = bins.of_columns(np.array([not column.is_finer for column in self.binning.columns]))
        full = grow_greedily(rule, bins, data, np.arange(len(fold), dtype=np.uint32))
        gains = full.gain[~is_leaf(full)].astype(float)
        grid = np.geomspace(gains.min() / 2, gains.max(), N_PENALTIES) if len(gains) else gains
        penalties = np.append(grid, np.inf)

        def held_out_loss(held: int) -> np.ndarray:
            training = fold != held
            tree = grow_greedily(rule, coarse, data, _rows(training))
            weight, total, _ = node_sums(tree, coarse.codes, _rows(training), moments).T
            mean = total / np.maximum(weight, 1e-300)
            weight, total, _ = node_sums(tree, coarse.codes, _rows(fold == held), moments).T
            # Gains grow with the sample, so a smaller sample meets a smaller penalty.
            shrunk = penalties * training.mean()
            return _prune(tree, weight * mean**2 - 2 * total * mean, shrunk)[1]

        losses = np.array(list(thread_map(held_out_loss, np.unique(fold))))
        splits, n_leaves = _prune(full, np.ones(len(full.gain)), penalties)
        chosen = len(penalties) - 1 - int(np.argmin(losses.sum(axis=0)[::-1]))
        self.tree = _keep_splits(full, splits[:, chosen])

        weight, response = scored.weight[taken], scored.response[taken]
        unit = scored.scale**2 / weight.sum()
        mse = (losses.sum(axis=0) + np.sum(weight * response**2)) * unit
        spread = (losses - losses[:, -1:]).std(axis=0) * np.sqrt(len(losses)) * unit
        self.curve = PruningCurve(n_leaves.astype(int), mse, spread, chosen)

    @property
    def parent(self) -> np.ndarray:
        """Each node's parent; the root's is -1."""
        return np.append(-1, np.repeat(np.flatnonzero(~self.is_leaf), 2))

    @property
    def is_leaf(self) -> np.ndarray:
        return is_leaf(self.tree)

    @property
    def sources(self) -> np.ndarray:
        """The columns of the matrix that the tree splits on."""
        return np.unique([self.binning.columns[c].source for c in self.tree.column[~self.is_leaf]])

    def members(self, matrix: np.ndarray) -> list[np.ndarray]:
        """The rows of `matrix` in each node."""
        leaves = self.leaves(matrix)
        ends = np.cumsum(np.bincount(leaves, minlength=len(self.tree.left)))
        members = np.split(np.argsort(leaves, kind="stable"), ends[:-1])
        for node in np.flatnonzero(~self.is_leaf)[::-1]:
            left = self.tree.left[node]
            members[node] = np.concatenate(members[left : left + 2])
        return members

    def leaves(self, matrix: np.ndarray) -> np.ndarray:
        """The node number of each row's leaf."""
        rows = np.arange(len(matrix), dtype=np.uint32)
        return find_leaves(self.tree, self.binning.codes(matrix), rows).astype(int)


def _rows(chosen: np.ndarray) -> np.ndarray:
    return np.flatnonzero(chosen).astype(np.uint32)


@kernel
def _prune(tree: Tree, cost: np.ndarray, penalties: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each penalty per leaf: the nodes worth splitting, and the `cost` of the leaves left."""
    count, block = len(tree.left), 16  # All penalties at once would take too much memory.
    splits, totals = np.zeros((count, len(penalties)), np.bool_), np.empty(len(penalties))
    profit, below = np.empty((count, block)), np.empty((count, block))
    for first in range(0, len(penalties), block):
        for node in range(count - 1, -1, -1):
            left, right = tree.left[node], tree.left[node] + 1
            for index in range(min(block, len(penalties) - first)):
                net = tree.gain[node] - penalties[first + index]
                net = net + profit[left, index] + profit[right, index] if left != node else 0.0
                splits[node, first + index], profit[node, index] = net > 0, max(net, 0.0)
                below[node, index] = (
                    below[left, index] + below[right, index] if net > 0 else cost[node]
                )
                totals[first + index] = below[node, index]  # The root comes last.
    return splits, totals


def _keep_splits(tree: Tree, splits: np.ndarray) -> Tree:
    nodes, left = [0], []
    for number, node in enumerate(nodes):
        left.append(len(nodes) if splits[node] else number)
        if splits[node]:
            nodes += [tree.left[node], tree.left[node] + 1]
    mask = np.where(splits[nodes], tree.mask[nodes], ALL_LEFT)
    return Tree(tree.column[nodes], mask, np.array(left, np.uint32), tree.gain[nodes])
