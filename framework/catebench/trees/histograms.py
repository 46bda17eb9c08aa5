"""Sum a node's rows by bin.

A small node fills four histograms at a time, which are cleared as they are read. A large node
keeps all of them, so that its larger child can get its own by subtraction.
"""

from typing import Any, NamedTuple

import numpy as np

from catebench.trees.binning import BINS, Bins
from catebench.trees.jit import NONE, ONE, kernel, step
from catebench.trees.lanes import WIDTH, Lanes, load, pack, store, unpack, where
from catebench.trees.rules import CHUNK, ROWS, WY, WYY, W

COLUMNS_PER_PASS = 4
STRIDE = BINS + 1  # Each histogram ends in a bin that stays empty.
SUBTRACTED_FROM = 300  # rows; in smaller nodes, visiting every bin costs more than it saves


class Histograms(NamedTuple):
    lanes: np.ndarray  # of a node's rows
    run_rows: np.ndarray  # one row of each of its runs
    run_lanes: np.ndarray  # and the sums of their lanes
    values: np.ndarray  # a row of zeros and a row of ones
    current: np.ndarray  # four histograms; all zeros between passes
    kept: np.ndarray  # kept[place, column] belongs to the node at that place in the queue


@kernel
def histograms(n_rows: int, n_columns: int) -> Histograms:
    # numba aligns arrays to 32 bytes, so no row of lanes straddles two cache lines.
    places = int(np.log2(1 + n_rows / SUBTRACTED_FROM)) + 2
    values = np.zeros((2, WIDTH), np.float32)
    values[1] = 1
    return Histograms(
        np.empty((n_rows, WIDTH), np.float32),
        np.empty(CHUNK, np.uint32),
        np.empty((CHUNK, WIDTH), np.float32),
        values,
        np.zeros((COLUMNS_PER_PASS * STRIDE, WIDTH), np.float32),
        np.empty((places, n_columns, BINS, WIDTH), np.float32),
    )


@step
def merge_runs(run: np.ndarray, rows: np.ndarray, lanes: np.ndarray, space: Histograms) -> int:
    """The number of runs among the `rows`, or 0 if the data have none."""
    count, sums, current = -1, pack(0), -1
    for position in range(len(rows) if len(run) else 0):
        row = rows[position]
        is_new, current = run[row] != current, run[row]
        count += is_new
        sums = where(load(space.values, is_new) > 0, 0, sums) + load(lanes, position)
        space.run_rows[np.uint64(count)] = row
        store(space.run_lanes, count, sums)
    return count + 1


@step
def fill(
    bins: Bins,
    rows: np.ndarray,
    lanes: np.ndarray,
    n_runs: int,
    group: np.ndarray,
    space: Histograms,
) -> Any:
    """Add the rows to the current histograms of up to four columns, and return the masks of the
    bins that they are in. Those spare a small node all other bins."""
    last = len(group) - 1
    a, b, c, d = group[0], group[min(1, last)], group[min(2, last)], group[last]
    n_steady = bins.steady[a] + bins.steady[b] + bins.steady[c] + bins.steady[d] if n_runs else 0
    if last < 3 or 0 < n_steady < 4:
        seen_a = _fill_one(bins, rows, lanes, n_runs, a, 0, space)
        seen_b = _fill_one(bins, rows, lanes, n_runs, b, 1, space) if last >= 1 else NONE
        seen_c = _fill_one(bins, rows, lanes, n_runs, c, 2, space) if last >= 2 else NONE
        seen_d = _fill_one(bins, rows, lanes, n_runs, d, 3, space) if last >= 3 else NONE
        return seen_a, seen_b, seen_c, seen_d
    if n_steady:
        rows, lanes = space.run_rows[:n_runs], space.run_lanes
    codes, current = bins.codes, space.current
    if bins.two_valued[a] & bins.two_valued[b] & bins.two_valued[c] & bins.two_valued[d]:
        return _fill_two_valued(codes, rows, lanes, (a, b, c, d), space)
    seen_a = seen_b = seen_c = seen_d = NONE
    for position in range(len(rows)):
        row, sums = codes[rows[position]], load(lanes, position)
        # A load that follows a store must wait to learn where that goes, so all loads come first.
        i, j, k, m = row[a], row[b], row[c], row[d]
        in_a, in_b = load(current, i), load(current, STRIDE + j)
        in_c, in_d = load(current, 2 * STRIDE + k), load(current, 3 * STRIDE + m)
        store(current, i, in_a + sums)
        store(current, STRIDE + j, in_b + sums)
        store(current, 2 * STRIDE + k, in_c + sums)
        store(current, 3 * STRIDE + m, in_d + sums)
        seen_a, seen_b = seen_a | ONE << np.uint64(i), seen_b | ONE << np.uint64(j)
        seen_c, seen_d = seen_c | ONE << np.uint64(k), seen_d | ONE << np.uint64(m)
    return seen_a, seen_b, seen_c, seen_d


@step
def _fill_one(
    bins: Bins,
    rows: np.ndarray,
    lanes: np.ndarray,
    n_runs: int,
    column: int,
    slot: int,
    space: Histograms,
) -> np.uint64:
    if n_runs and bins.steady[column]:
        rows, lanes = space.run_rows[:n_runs], space.run_lanes
    codes, own, seen = bins.codes[:, column], space.current[slot * STRIDE :], NONE
    for position in range(len(rows)):
        bin_ = codes[rows[position]]
        store(own, bin_, load(own, bin_) + load(lanes, position))
        seen |= ONE << np.uint64(bin_)
    return seen


@step
def two_valued_first(bins: Bins, columns: np.ndarray) -> None:
    """Order the columns so that those with two values share their passes."""
    count = NONE
    for index in range(len(columns)):
        column = columns[index]
        columns[index], columns[count] = columns[count], column
        count += np.uint64(bins.two_valued[column])


@step
def _fill_two_valued(
    codes: np.ndarray, rows: np.ndarray, lanes: np.ndarray, group: Any, space: Histograms
) -> Any:
    """One sum describes such a column, and it can stay in a register."""
    total = a = b = c = d = pack(0)
    for position in range(len(rows)):
        row, sums = codes[rows[position]], load(lanes, position)
        total = total + sums
        a, b = (
            a + sums * load(space.values, row[group[0]]),
            b + sums * load(space.values, row[group[1]]),
        )
        c, d = (
            c + sums * load(space.values, row[group[2]]),
            d + sums * load(space.values, row[group[3]]),
        )
    return (
        _store_two(space.current, 0, total, a),
        _store_two(space.current, STRIDE, total, b),
        _store_two(space.current, 2 * STRIDE, total, c),
        _store_two(space.current, 3 * STRIDE, total, d),
    )


@step
def _store_two(current: np.ndarray, start: int, total: Lanes, ones: Lanes) -> np.uint64:
    store(current, start, total - ones)
    store(current, start + 1, ones)
    return np.uint64((unpack(total - ones)[ROWS] > 0) + 2 * (unpack(ones)[ROWS] > 0))


@kernel
def keep(bins: Bins, rows: np.ndarray, columns: np.ndarray, place: int, space: Histograms) -> None:
    """Keep the histograms of the `columns`. A chunk of rows at a time stays in the cache."""
    for column in columns:
        space.kept[place, column] = 0
    for start in range(0, len(rows), CHUNK):
        chunk, lanes = rows[start : start + CHUNK], space.lanes[start:]
        n_runs = merge_runs(bins.run, chunk, lanes, space)
        for first in range(0, len(columns), COLUMNS_PER_PASS):
            group = columns[first : first + COLUMNS_PER_PASS]
            fill(bins, chunk, lanes, n_runs, group, space)
            for slot in range(len(group)):
                _move(space.current, slot * STRIDE, space.kept[place, group[slot]])


@step
def _move(current: np.ndarray, start: int, kept: np.ndarray) -> None:
    for bin_ in range(BINS):
        store(kept, bin_, load(kept, bin_) + load(current, start + bin_))
        store(current, start + bin_, pack(0))


@step
def subtract_next(kept: np.ndarray, place: int, columns: np.ndarray) -> None:
    """Turn a parent's histograms into one child's, given the other child's at the next place."""
    for column in columns:
        own, other = kept[place, column], kept[place + 1, column]
        for bin_ in range(BINS):
            store(own, bin_, load(own, bin_) - load(other, bin_))


@step
def adds_up(kept: np.ndarray, total: Lanes) -> bool:
    """Whether subtraction left a histogram exact enough. Taking away an outlier does not."""
    difference = total
    for bin_ in range(BINS):
        difference = difference - load(kept, bin_)
    error, node = unpack(difference), unpack(total)
    weights_agree = abs(error[W]) < 1e-4 * node[W] and abs(error[WYY]) < 1e-3 * node[WYY]
    return weights_agree and error[WY] * error[WY] < 1e-8 * node[WYY] * node[W]


@step
def restore(kept: np.ndarray, current: np.ndarray, start: int) -> np.uint64:
    """Copy a kept histogram to a current one, and return the mask of its bins with rows."""
    seen = NONE
    for bin_ in range(BINS):
        if kept[bin_, ROWS] > 0:
            store(current, start + bin_, load(kept, bin_))
            seen |= ONE << np.uint64(bin_)
    return seen
