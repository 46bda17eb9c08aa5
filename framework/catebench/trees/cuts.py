"""List a node's possible cuts, each as the sums of its left child."""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe import numbers

from catebench.trees.binning import BINS, MISSING
from catebench.trees.jit import NONE, ONE, kernel, step
from catebench.trees.lanes import WIDTH, Lanes, count_bits, load, pack, store, unpack
from catebench.trees.rules import W, label_sum

trailing_zeros: Any = numbers.trailing_zeros
MISSING_BIT = np.uint64(1 << MISSING)


class Cuts(NamedTuple):
    left: np.ndarray
    handicaps: np.ndarray  # eight cuts to a row; all zeros between splits
    levels: np.ndarray  # the level that a category's cut adds to the left
    keys: np.ndarray  # to sort the levels of one category by
    starts: np.ndarray  # each tried column's first cut
    seen: np.ndarray  # and the bins that it has rows in


@kernel
def room_for_cuts(n_columns: int) -> Cuts:
    count = 2 * BINS * n_columns + WIDTH
    return Cuts(
        np.empty((count, WIDTH), np.float32),
        np.zeros((count // WIDTH, WIDTH), np.float32),
        np.empty(count, np.uint8),
        np.empty(BINS, np.int64),
        np.empty(n_columns, np.int64),
        np.empty(n_columns, np.uint64),
    )


@step
def list_numbers(histogram: np.ndarray, start: int, seen: np.uint64, cuts: Cuts, first: int) -> int:
    """List a number's cuts from place `first` on, clear its histogram, and return their number."""
    own, count = histogram[start:], int(np.int64(count_bits(seen))) - 1
    left, missing, remaining = pack(0), load(own, MISSING), seen
    # Running on into the empty bin costs less than a loop's end that was not foreseen.
    for cut in range(first, first + count + 1, 4):
        a, remaining = _take(own, remaining)
        b, remaining = _take(own, remaining)
        c, remaining = _take(own, remaining)
        d, remaining = _take(own, remaining)
        for offset, sums in enumerate((a, b, c, d)):
            left = left + sums
            store(cuts.left, cut + offset, left)
    if seen <= MISSING_BIT:
        return count
    # The missing bin is last, so those cuts have it on the right, or alone. Now it goes left.
    for cut in range(first, first + count - 1):
        store(cuts.left, cut + count, load(cuts.left, cut) + missing)
    return 2 * count - 1


@step
def _take(histogram: np.ndarray, remaining: np.uint64) -> tuple[Lanes, np.uint64]:
    """Empty the first of the remaining bins, and return its sums and the other bins."""
    sums = load(histogram, trailing_zeros(remaining))
    store(histogram, trailing_zeros(remaining), pack(0))
    return sums, remaining & (remaining - ONE)


@step
def numbers_left(seen: np.uint64, cut: int) -> np.uint64:
    """The left bins of a number's cut. Bins that the node never saw are divided midway."""
    right, missing = seen & ~MISSING_BIT, NONE
    for _ in range(cut + 1):
        if right == NONE:
            right, missing = seen & ~MISSING_BIT, MISSING_BIT
        last_left = np.int64(trailing_zeros(right))
        right &= right - ONE
    middle = (last_left + np.int64(trailing_zeros(right)) - 1) // 2 if right else MISSING - 1
    return missing | ~NONE >> np.uint64(MISSING - middle)


@step
def list_levels(
    histogram: np.ndarray,
    start: int,
    seen: np.uint64,
    cuts: Cuts,
    first: int,
    recipe: Lanes,
    noise: float,
) -> int:
    """`list_numbers` for a category, whose levels go in the order of their mean label."""
    count, keys, levels = 0, cuts.keys, cuts.levels[first:]
    while seen != NONE:
        level = trailing_zeros(seen)
        sums = unpack(load(histogram, start + np.int64(level)))
        keys[np.uint64(count)] = _sort_key(label_sum(recipe, sums) / sums[W], level)
        seen, count = seen & (seen - ONE), count + 1
    # Counting the smaller keys takes more steps than a sort, but has no branch to guess.
    for index in range(count):
        rank = 0
        for other in range(count):
            rank += keys[other] < keys[index]
        levels[np.uint64(rank)] = keys[index] % BINS
    left = pack(0)
    for place in range(count):
        left = left + load(histogram, start + levels[place])
        store(histogram, start + levels[place], pack(0))
        store(cuts.left, first + place, left)
    # Sorting k levels by their labels explains noise too. Without a handicap an irrelevant
    # category with many levels would win nearly every split.
    handicap = np.float32((count - 2) * noise)
    for cut in range(np.uint64(first), np.uint64(first + count - 1)):
        cuts.handicaps[cut // np.uint64(WIDTH), cut % np.uint64(WIDTH)] = handicap
    return count - 1


@step
def _sort_key(mean: np.float32, level: int) -> np.int64:
    """A whole number that rises with the mean, and ends in the level."""
    bits = np.int64(np.float32(mean).view(np.int32))
    return (bits if bits >= 0 else -(bits & 0x7FFFFFFF)) * BINS + np.int64(level)


@step
def levels_left(levels: np.ndarray) -> np.uint64:
    left = NONE
    for level in levels:
        left |= ONE << np.uint64(level)
    return left
