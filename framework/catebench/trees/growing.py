"""Grow one tree, and send rows down it."""

from typing import NamedTuple

import numpy as np

from catebench.trees.binning import BINS, Bins
from catebench.trees.jit import kernel, step
from catebench.trees.lanes import WIDTH
from catebench.trees.rules import Rule, relabel
from catebench.trees.splitting import HISTOGRAM_ROWS, ONE, Workspace, best_split

LEAF = -1


class Tree(NamedTuple):
    """Nodes in breadth-first order. The children of node i are left[i] and left[i] + 1."""

    column: np.ndarray  # LEAF at a leaf
    mask: np.ndarray  # the bins that go left
    left: np.ndarray
    gain: np.ndarray


@step
def random_below(state: np.ndarray, bound: int) -> int:
    """The next draw from 0 to bound - 1 of a SplitMix64 stream, kept in `state[0]`."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = state[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(((bits >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32))  # type: ignore[return-value]


@step
def shuffle_front(state: np.ndarray, items: np.ndarray, count: int) -> None:
    """Put a random `count` of the items first."""
    for index in range(count):
        other = index + random_below(state, len(items) - index)
        items[index], items[other] = items[other], items[index]


@step
def _partition(column: np.ndarray, mask: np.uint64, rows: np.ndarray, spare: np.ndarray) -> int:
    """Put the rows that go left first, in order and without a branch; return their number."""
    n_left = n_right = np.uint64(0)
    for row in rows:
        goes_left = (mask >> np.uint64(column[row])) & ONE
        rows[n_left] = spare[n_right] = row
        n_left += goes_left
        n_right += ONE - goes_left
    for position in range(n_right):
        rows[n_left + np.uint64(position)] = spare[np.uint64(position)]
    return np.int64(n_left)  # type: ignore[return-value]


@kernel
def grow(
    rule: Rule,
    bins: Bins,
    data: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    tries: np.ndarray,
    state: np.ndarray,
) -> Tree:
    """Grow on `rows` (uint32; reordered). A split tries a random number, drawn from `tries`, of
    the `columns`. `data` has each row's weight, response and exposure."""
    smallest = max(rule.min_rows, 2 * rule.min_side, 1)
    room = 2 * (len(rows) // smallest) + 1
    column, mask = np.empty(room, np.int32), np.empty(room, np.uint64)
    left, gain = np.empty(room, np.int32), np.empty(room, np.float32)
    start, end = np.empty(room, np.int64), np.empty(room, np.int64)
    spare, has_runs = np.empty(len(rows), np.uint32), bins.run[-1] > 0
    # numba aligns arrays to 32 bytes, so no row of lanes straddles two cache lines.
    space = Workspace(
        np.zeros((len(rows), WIDTH), np.float32),
        np.empty(len(rows), np.uint32),
        np.empty((len(rows), WIDTH), np.float32),
        np.zeros((HISTOGRAM_ROWS, WIDTH), np.float32),
        np.empty(BINS, np.int64),
    )

    start[0], end[0] = 0, len(rows)
    node, count = 0, 1
    while node < count:
        here = rows[start[node] : end[node]]
        column[node], mask[node], left[node], gain[node] = LEAF, 0, 0, 0
        if len(here) >= 2 * smallest and relabel(rule, data, here, space.labels):
            tried = tries[random_below(state, len(tries))]
            shuffle_front(state, columns, tried)
            gain[node], column[node], mask[node] = best_split(
                rule, bins, here, columns[:tried], space, has_runs
            )
        if column[node] != LEAF:
            n_left = _partition(bins.by_column[column[node]], mask[node], here, spare)
            left[node] = count
            start[count], end[count] = start[node], start[node] + n_left
            start[count + 1], end[count + 1] = end[count], end[node]
            count += 2
        node += 1
    return Tree(
        column[:count].copy(), mask[:count].copy(), left[:count].copy(), gain[:count].copy()
    )


@kernel
def route(tree: Tree, by_column: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Reorder `rows` (uint32) so that node i holds rows[span[i, 0] : span[i, 1]]; return `span`."""
    span = np.empty((len(tree.column), 2), np.int64)
    spare = np.empty(len(rows), np.uint32)
    span[0, 0], span[0, 1] = 0, len(rows)
    for node in range(len(tree.column)):
        if tree.column[node] != LEAF:
            start, end, child = span[node, 0], span[node, 1], tree.left[node]
            column = by_column[tree.column[node]]
            middle = start + _partition(column, tree.mask[node], rows[start:end], spare)
            span[child, 0], span[child, 1] = start, middle
            span[child + 1, 0], span[child + 1, 1] = middle, end
    return span
