"""The best split of one node: list the cuts of all its columns, then score eight at a time."""

import numpy as np

from catebench.trees.binning import Bins
from catebench.trees.cuts import (
    MISSING_BIT,
    Cuts,
    levels_left,
    list_levels,
    list_numbers,
    numbers_left,
)
from catebench.trees.histograms import (
    COLUMNS_PER_PASS,
    STRIDE,
    Histograms,
    fill,
    merge_runs,
    restore,
)
from catebench.trees.jit import NONE, step
from catebench.trees.lanes import WIDTH, Lanes, largest, load, pack, store, unpack, where
from catebench.trees.rules import Rule, W, label_recipe, split_gains

NOT_KEPT = -1


@step
def best_split(
    rule: Rule,
    bins: Bins,
    rows: np.ndarray,
    columns: np.ndarray,
    total: Lanes,
    place: int,
    space: Histograms,
    cuts: Cuts,
) -> tuple[np.float32, int, np.uint64]:
    """The gain (0 for no split), the column, and the mask of the bins that go left.

    `place` is where the node's histograms are kept, or NOT_KEPT.
    """
    recipe, noise = label_recipe(rule, total)
    n_runs = merge_runs(bins.run, rows, space.lanes, space) if place == NOT_KEPT else 0
    count, seen_in = 0, (NONE, NONE, NONE, NONE)
    for first in range(0, len(columns), COLUMNS_PER_PASS):
        group = columns[first : first + COLUMNS_PER_PASS]
        if place == NOT_KEPT:
            seen_in = fill(bins, rows, space.lanes, n_runs, group, space)
        for slot in range(len(group)):
            column, start, seen = group[slot], slot * STRIDE, seen_in[slot]
            if place != NOT_KEPT:
                seen = restore(space.kept[place, column], space.current, start)
            cuts.starts[np.uint64(first + slot)], cuts.seen[np.uint64(first + slot)] = count, seen
            if bins.categorical[column]:
                count += list_levels(space.current, start, seen, cuts, count, recipe, noise)
            else:
                count += list_numbers(space.current, start, seen, cuts, count)

    gain, cut = _best_cut(rule, cuts, count, total, recipe)
    if gain == 0 or gain <= np.float32(1e-6) * noise:
        return np.float32(0), 0, NONE
    chosen, left = _as_split(bins, columns, cuts, cut, total)
    return gain, chosen, left


@step
def _best_cut(
    rule: Rule, cuts: Cuts, count: int, total: Lanes, recipe: Lanes
) -> tuple[np.float32, int]:
    for spare in range(WIDTH):
        store(cuts.left, count + spare, pack(0))
    best, best_cut, cut = pack(0), pack(0), pack(0, 1, 2, 3, 4, 5, 6, 7)
    for block in range((count + WIDTH - 1) // WIDTH):
        gain = split_gains(rule, cuts.left, block * WIDTH, total, recipe)
        gain = gain - load(cuts.handicaps, block)
        store(cuts.handicaps, block, pack(0))
        best, best_cut = where(gain > best, gain, best), where(gain > best, cut, best_cut)
        cut = cut + WIDTH
    top = largest(best)
    return top, np.int64(largest(where(best >= top, best_cut, 0)))  # type: ignore[return-value]


@step
def _as_split(
    bins: Bins, columns: np.ndarray, cuts: Cuts, cut: int, total: Lanes
) -> tuple[int, np.uint64]:
    tried = -1
    for index in range(len(columns)):
        tried += cuts.starts[index] <= cut
    column, seen, first = columns[tried], cuts.seen[tried], cuts.starts[tried]
    if bins.categorical[column]:
        left, unordered = levels_left(cuts.levels[first : cut + 1]), ~NONE
    else:
        left, unordered = numbers_left(seen, cut - first), MISSING_BIT
    # Levels and missing values that the node never saw join the heavier side.
    if 2 * cuts.left[cut, W] > unpack(total)[W]:
        left |= unordered & ~seen
    return np.int64(column), left  # type: ignore[return-value]
