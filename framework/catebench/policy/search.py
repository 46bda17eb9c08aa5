"""The exhaustive search for a policy tree, over sums by pairs of bins.

Bins are numbered through all columns, and so are cuts: a column has a cut after each bin but its
last. A row's lanes hold each action's reward less the first action's and then, if leaves have a
least size, the row's size. `sums[lane, a, b]`, for a <= b, is over the rows left of both cuts.
"""

from typing import NamedTuple

import numpy as np

from catebench.trees.jit import kernel, step


class Rows(NamedTuple):
    bins: np.ndarray  # by row and column
    starts: np.ndarray  # each column's first bin, and at last the number of bins
    lanes: np.ndarray
    least: float  # size of a leaf; 0 if there is no lane of sizes

    def take(self, rows: np.ndarray) -> Rows:
        return self._replace(bins=self.bins[rows], lanes=self.lanes[rows])


def leaf_value(rows: Rows) -> float:
    return float(_best(rows, rows.lanes.sum(axis=0)))


def values_by_cut(rows: Rows, depth: int) -> np.ndarray:
    """For each cut, the reward of the best tree of that depth or less that starts with it."""
    totals = rows.lanes.sum(axis=0)
    if depth == 1:
        by_bin = np.zeros((rows.starts[-1], len(totals)))
        for bins in rows.bins.T:
            by_bin += np.transpose([np.bincount(bins, lane, len(by_bin)) for lane in rows.lanes.T])
        left = np.vstack([part[:-1].cumsum(axis=0) for part in np.split(by_bin, rows.starts[1:-1])])
        return _best(rows, left) + _best(rows, totals - left)

    n_bins, n_cuts = rows.starts[-1], rows.starts[-1] - rows.bins.shape[1]
    scratch, whole = (
        np.zeros((len(totals), n_bins, n_bins)),
        np.zeros((len(totals), n_cuts, n_cuts)),
    )
    _add_rows(rows, scratch, whole)
    if depth == 2:
        return _two_levels(whole, totals, rows.least)
    values = []
    for column, bins in enumerate(rows.bins.T):
        left, reached = np.zeros_like(whole), np.zeros_like(totals)
        for bin_ in range(rows.starts[column], rows.starts[column + 1] - 1):
            _add_rows(moved := rows.take(np.flatnonzero(bins == bin_)), scratch, left)
            reached += moved.lanes.sum(axis=0)
            sides = (left, reached), (whole - left, totals - reached)
            best = [
                max(_two_levels(*side, rows.least).max(), _best(rows, side[1])) for side in sides
            ]
            values.append(sum(best))
    return np.array(values)


def _best(rows: Rows, sums: np.ndarray) -> np.ndarray:
    """The reward of a leaf's best action, given its sums in the last axis."""
    if not rows.least:
        return sums.max(axis=-1, initial=0)
    return np.where(sums[..., -1] >= rows.least, sums[..., :-1].max(axis=-1, initial=0), -np.inf)


def _add_rows(rows: Rows, scratch: np.ndarray, sums: np.ndarray) -> None:
    if sums.shape[1] > rows.bins.shape[1] * 1.5:
        _add_by_bins(rows, scratch, sums)
        return
    # Where nearly all columns are dummies, one product of matrices is several times as fast.
    column = np.repeat(np.arange(rows.bins.shape[1]), np.diff(rows.starts) - 1)
    is_left = (rows.bins[:, column] <= np.arange(len(column)) + column).astype(float)
    for own, lane in zip(sums, rows.lanes.T, strict=True):
        own += (is_left.T * lane) @ is_left


@kernel
def _add_by_bins(rows: Rows, scratch: np.ndarray, sums: np.ndarray) -> None:
    """`scratch` takes the sums by pairs of bins, and is all zeros again at the end."""
    bins, starts, width = rows.bins, rows.starts, rows.bins.shape[1]
    for lane in range(len(sums)):
        for first in range(width):
            last_bin = starts[first + 1] - 1
            for row in range(len(bins)):
                own = bins[row, first:]
                if own[0] != last_bin:  # That bin is left of no cut.
                    paired, value = scratch[lane, own[0]], rows.lanes[row, lane]
                    for second in range(len(own)):
                        paired[own[second]] += value
            running = np.zeros(starts[-1])
            for bin_ in range(starts[first], last_bin):
                _cumulate(scratch[lane, bin_], running, starts, first, sums[lane, bin_ - first])


@step
def _cumulate(
    paired: np.ndarray, running: np.ndarray, starts: np.ndarray, first: int, sums: np.ndarray
) -> None:
    for second in range(first, len(starts) - 1):
        reached = 0.0
        for bin_ in range(starts[second], starts[second + 1] - 1):
            running[bin_] += paired[bin_]
            reached += running[bin_]
            sums[bin_ - second] += reached
            paired[bin_] = 0
        paired[starts[second + 1] - 1] = 0


@kernel
def _two_levels(sums: np.ndarray, totals: np.ndarray, least: float) -> np.ndarray:
    """Two cuts make four parts, which give each cut a way to split its left side and its right."""
    n_cuts, n_rewards = sums.shape[1], len(totals) - (least > 0)
    left, right = np.full(n_cuts, -np.inf), np.full(n_cuts, -np.inf)
    sides = np.empty((len(totals), n_cuts))
    for lane in range(len(totals)):
        for cut in range(n_cuts):
            sides[lane, cut] = sums[lane, cut, cut]
    for a in range(n_cuts):
        for b in range(a, n_cuts):
            both = only_a = only_b = neither = 0.0
            for lane in range(len(totals)):
                shared = sums[lane, a, b]
                of_a, of_b = sides[lane, a] - shared, sides[lane, b] - shared
                rest = totals[lane] - shared - of_a - of_b
                if lane < n_rewards:
                    both, neither = max(both, shared), max(neither, rest)
                    only_a, only_b = max(only_a, of_a), max(only_b, of_b)
                else:
                    both, neither = _allowed(both, shared, least), _allowed(neither, rest, least)
                    if a != b:  # A cut paired with itself stands for two leaves.
                        only_a, only_b = (
                            _allowed(only_a, of_a, least),
                            _allowed(only_b, of_b, least),
                        )
            left[a], right[a] = max(left[a], both + only_a), max(right[a], only_b + neither)
            left[b], right[b] = max(left[b], both + only_b), max(right[b], only_a + neither)
    return left + right


@step
def _allowed(reward: float, size: float, least: float) -> float:
    return reward if size >= least else -np.inf
