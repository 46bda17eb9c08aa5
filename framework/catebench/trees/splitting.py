"""The best split of one node, from histograms of its rows."""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe import numbers

from catebench.trees.binning import BINS, MISSING, Bins
from catebench.trees.jit import step
from catebench.trees.lanes import add, lane, load, store, zeros
from catebench.trees.rules import LABEL, SQUARES, WEIGHT, Rule, hurdle, may_win, split_gain

# Four columns share a pass over the rows. A fifth histogram holds a category's sorted levels.
# Where fewer columns are left, the spare slots fill histograms that are never read.
COLUMNS_PER_PASS = 4
SORTED = COLUMNS_PER_PASS * BINS
UNREAD = SORTED + BINS
HISTOGRAM_ROWS = UNREAD + SORTED

leading_zeros: Any = numbers.leading_zeros
trailing_zeros: Any = numbers.trailing_zeros

NONE, ONE = np.uint64(0), np.uint64(1)
MISSING_BIT = np.uint64(1 << MISSING)


class Workspace(NamedTuple):
    labels: np.ndarray  # the lanes of a node's rows
    run_rows: np.ndarray  # one row of each of its runs
    run_labels: np.ndarray  # and the sums of their lanes
    histogram: np.ndarray  # all zeros between splits
    levels: np.ndarray


@step
def best_split(
    rule: Rule, bins: Bins, rows: np.ndarray, columns: np.ndarray, space: Workspace, has_runs: bool
) -> tuple[float, int, np.uint64]:
    """The gain, the column (-1 for no split) and the mask of the bins that go left."""
    histogram, levels = space.histogram, space.levels
    total = zeros()
    for position in range(len(rows)):
        total = add(total, load(space.labels, position))
    n_runs = _merge_runs(bins.run, rows, space) if has_runs else 0
    noise = lane(total, SQUARES) / lane(total, WEIGHT)

    best_gain, best_column, best_left, best_seen = np.float32(1e-6) * noise, -1, NONE, NONE
    left_is_heavier = False
    last = len(columns) - 1
    for first in range(0, len(columns), COLUMNS_PER_PASS):
        group = (
            columns[first],
            columns[min(first + 1, last)],
            columns[min(first + 2, last)],
            columns[min(first + 3, last)],
        )
        steady = bins.steady
        if has_runs and steady[group[0]] & steady[group[1]] & steady[group[2]] & steady[group[3]]:
            counted, labels = space.run_rows[:n_runs], space.run_labels
        else:
            counted, labels = rows, space.labels
        used = min(len(columns) - first, COLUMNS_PER_PASS)
        seen_in = _fill(bins.by_row, counted, labels, group, used, histogram)
        for slot in range(used):
            column, seen, start = group[slot], seen_in[slot], slot * BINS
            ordered, handicap = seen, np.float32(0)
            if bins.categorical[column]:
                count = _sort_levels(histogram, start, seen, levels)
                ordered, start = ~NONE >> np.uint64(BINS - count), SORTED
                # Sorting k levels by their labels explains noise too. Without a handicap an
                # irrelevant category with many levels would win nearly every split.
                handicap = np.float32(max(count - 2, 0)) * noise
            gain, left, weight = _scan(rule, histogram, start, ordered, total, best_gain + handicap)
            if left != NONE:
                if bins.categorical[column]:
                    left = _levels_in(left, levels)
                best_gain, best_column, best_left, best_seen = gain - handicap, column, left, seen
                left_is_heavier = 2 * weight > lane(total, WEIGHT)
    if best_column >= 0:
        is_category = bins.categorical[best_column]
        best_left = _place_unseen(best_left, best_seen, is_category, left_is_heavier)
    return best_gain, best_column, best_left


@step
def _merge_runs(run: np.ndarray, rows: np.ndarray, space: Workspace) -> int:
    count, sums = 0, zeros()
    for position in range(len(rows)):
        row = rows[position]
        sums = add(sums, load(space.labels, position))
        if position == len(rows) - 1 or run[rows[position + 1]] != run[row]:
            space.run_rows[count] = row
            store(space.run_labels, count, sums)
            count, sums = count + 1, zeros()
    return count


@step
def _fill(
    by_row: np.ndarray,
    rows: np.ndarray,
    labels: np.ndarray,
    group: Any,
    used: int,
    histogram: np.ndarray,
) -> Any:
    """Add the rows to four histograms. The masks of the bins seen spare small nodes the rest."""
    seen_0 = seen_1 = seen_2 = seen_3 = NONE
    start_1 = 1 * BINS + (used <= 1) * UNREAD
    start_2 = 2 * BINS + (used <= 2) * UNREAD
    start_3 = 3 * BINS + (used <= 3) * UNREAD
    for position in range(len(rows)):
        row, label = rows[position], load(labels, position)
        seen_0 |= _tally(histogram, 0, by_row[row, group[0]], label)
        seen_1 |= _tally(histogram, start_1, by_row[row, group[1]], label)
        seen_2 |= _tally(histogram, start_2, by_row[row, group[2]], label)
        seen_3 |= _tally(histogram, start_3, by_row[row, group[3]], label)
    return seen_0, seen_1, seen_2, seen_3


@step
def _tally(histogram: np.ndarray, start: int, bin_: int, label: Any) -> np.uint64:
    store(histogram, start + bin_, add(load(histogram, start + bin_), label))
    return ONE << np.uint64(bin_)


@step
def _scan(
    rule: Rule, histogram: np.ndarray, start: int, seen: np.uint64, total: Any, to_beat: float
) -> tuple[float, np.uint64, np.float32]:
    """The best cut of ordered bins: its gain, left bins and left weight. Clears the histogram.

    The missing bin is last, so the final sweep tries it on the right and alone. Where there are
    missing values, an earlier sweep starts with them on the left.
    """
    best_left, best_weight, bar = NONE, np.float32(0), hurdle(rule, total, to_beat)
    for missing_left in (True, False):
        if missing_left and seen < MISSING_BIT:
            continue
        left = load(histogram, start + MISSING) if missing_left else zeros()
        remaining = seen ^ (MISSING_BIT if missing_left else NONE)
        while remaining != NONE:
            row = start + np.int64(trailing_zeros(remaining))
            remaining &= remaining - ONE
            left = add(left, load(histogram, row))
            if not missing_left:
                store(histogram, row, zeros())
            if remaining != NONE and may_win(left, total, bar):
                gain = split_gain(rule, left, total)
                if gain > to_beat:
                    to_beat, bar = gain, hurdle(rule, total, gain)
                    best_left, best_weight = seen ^ remaining, lane(left, WEIGHT)
    return to_beat, best_left, best_weight


@step
def _sort_levels(histogram: np.ndarray, start: int, seen: np.uint64, levels: np.ndarray) -> int:
    """Move a category's bins to SORTED in the order of their mean label, noted in `levels`."""
    count = 0
    while seen != NONE:
        level = np.int64(trailing_zeros(seen))
        seen &= seen - ONE
        sums = load(histogram, start + level)
        store(histogram, start + level, zeros())
        mean, rank = lane(sums, LABEL) / lane(sums, WEIGHT), count
        while rank > 0:
            before = load(histogram, SORTED + rank - 1)
            if lane(before, LABEL) <= mean * lane(before, WEIGHT):
                break
            store(histogram, SORTED + rank, before)
            levels[rank] = levels[rank - 1]
            rank -= 1
        store(histogram, SORTED + rank, sums)
        levels[rank] = level
        count += 1
    return count


@step
def _levels_in(ranks: np.uint64, levels: np.ndarray) -> np.uint64:
    mask = NONE
    while ranks != NONE:
        mask |= ONE << np.uint64(levels[trailing_zeros(ranks)])
        ranks &= ranks - ONE
    return mask


@step
def _place_unseen(
    left: np.uint64, seen: np.uint64, is_category: bool, left_is_heavier: bool
) -> np.uint64:
    """Numbers that the node never saw are cut midway; levels and missing join the heavier side."""
    unordered = ~NONE if is_category else MISSING_BIT
    if not is_category:
        right = seen & ~left & ~MISSING_BIT
        last_left = MISSING - np.int64(leading_zeros(left & ~MISSING_BIT))
        middle = (last_left + np.int64(trailing_zeros(right)) - 1) // 2 if right else MISSING - 1
        left |= ~NONE >> np.uint64(MISSING - middle)
    return left | (unordered & ~seen) if left_is_heavier else left
