"""Gradient boosting of small trees, for a conditional mean."""

import numpy as np

from catebench.trees.bagging import Bags, Batch, add_predictions, joined
from catebench.trees.binning import Bins
from catebench.trees.cuts import room_for_cuts
from catebench.trees.growing import Candidates, grow
from catebench.trees.histograms import histograms
from catebench.trees.jit import announce, kernel
from catebench.trees.rules import MEAN, Data, Rule, with_lanes
from catebench.trees.shuffling import shuffle_front
from catebench.trees.tree import find_leaves

RIDGE = 5.0  # rows of no residual that each leaf's mean includes
MOST_GROWING = 5000  # rows that choose a tree's splits; all rows give its values
_NO_BAGS = Bags(np.zeros(0, np.uint32), np.zeros(0, bool), np.zeros(0, np.uint32), 0)


class Booster:
    """For a response on a unit scale, and weights with a mean near 1."""

    def __init__(
        self, bins: Bins, response: np.ndarray, weight: np.ndarray, leaf: int, depth: int, seed: int
    ) -> None:
        announce(_boost)
        self._bins, self._state = bins, np.array([seed], np.uint64)
        self._size = min(len(weight) // 2 + 1, MOST_GROWING)
        self._rule = Rule(MEAN, max(leaf * self._size // len(weight), 1), max_depth=depth)
        self._left = np.column_stack([weight, response, np.zeros(len(weight))])
        width = len(bins.categorical)
        self._tries = np.array([max(min(width, 3), round(0.4 * width))])

    def advance(self, rounds: int, rate: float) -> Batch:
        """The next trees."""
        parts = self._rule, self._bins, self._left, self._tries, self._state
        return _boost(*parts, self._size, rounds, rate)


def added(batches: list[Batch], codes: np.ndarray) -> np.ndarray:
    """The sum of the trees' values for each row."""
    sums = np.zeros((len(codes), 3))
    for batch in batches:
        add_predictions(batch, len(batch.starts) - 1, codes, _NO_BAGS, False, sums)
    return sums[:, 0]


@kernel
def _boost(
    rule: Rule,
    bins: Bins,
    left: np.ndarray,
    tries: np.ndarray,
    state: np.ndarray,
    size: int,
    rounds: int,
    rate: float,
) -> Batch:
    """`left` has each row's weight and residual, and is kept up to date."""
    width, every = len(bins.categorical), np.arange(len(left), dtype=np.uint32)
    space, cuts, rows = histograms(size, width), room_for_cuts(width), every.copy()
    candidates = Candidates(np.arange(width, dtype=np.uint32), tries, state)
    trees, values = [], []
    for _ in range(rounds):
        shuffle_front(state, rows, size)
        data: Data = with_lanes(rule, left)
        tree = grow(rule, bins, data, rows[:size], candidates, space, cuts)
        leaves, sums = find_leaves(tree, bins.codes, every), np.zeros((len(tree.left), 3))
        for row in every:
            sums[leaves[row], 0] += left[row, 0] * left[row, 1]
            sums[leaves[row], 1] += left[row, 0]
        for node in range(len(sums)):
            sums[node, 0] *= rate / (sums[node, 1] + RIDGE)
        for row in every:
            left[row, 1] -= sums[leaves[row], 0]
        trees.append(tree)
        values.append(sums)
    return joined(trees, values, np.zeros((0, 3), np.uint64))
