"""Grow one tree."""

from typing import NamedTuple

import numpy as np

from catebench.trees.binning import Bins
from catebench.trees.cuts import Cuts, room_for_cuts
from catebench.trees.histograms import (
    SUBTRACTED_FROM,
    Histograms,
    adds_up,
    histograms,
    keep,
    subtract_next,
    two_valued_first,
)
from catebench.trees.jit import NONE, ONE, kernel, step
from catebench.trees.rules import CHUNK, SLOPE, Data, Rule, gather, may_split, smallest_leaf
from catebench.trees.shuffling import random_below, shuffle_front
from catebench.trees.splitting import NOT_KEPT, best_split
from catebench.trees.tree import ALL_LEFT, Tree

NODE, START, SIZE, DEPTH = range(4)  # the columns of the queue
CROWDED = 10_000  # rows, from which a tree's data no longer fit the cache


class Candidates(NamedTuple):
    """A split tries a random number, drawn from the sorted `tries`, of the `columns`."""

    columns: np.ndarray
    tries: np.ndarray
    state: np.ndarray  # of the random stream


def grow_greedily(rule: Rule, bins: Bins, data: Data, rows: np.ndarray) -> Tree:
    """A single tree, whose splits try every column."""
    width = len(bins.categorical)
    every = Candidates(np.arange(width, dtype=np.uint32), np.array([width]), np.zeros(1, np.uint64))
    return grow(rule, bins, data, rows, every, histograms(len(rows), width), room_for_cuts(width))


@kernel
def grow(
    rule: Rule,
    bins: Bins,
    data: Data,
    rows: np.ndarray,
    candidates: Candidates,
    space: Histograms,
    cuts: Cuts,
) -> Tree:
    """Grow on `rows` (uint32), depth first, so that a branch's rows stay in the cache."""
    room = 2 * (len(rows) // smallest_leaf(rule)) + 1
    column, mask = np.zeros(room, np.uint32), np.full(room, ALL_LEFT)
    left, gain = np.arange(room, dtype=np.uint32), np.zeros(room, np.float32)
    if CROWDED < len(rows) < len(bins.codes) // 2:  # Side by side, they need less of the cache.
        run = bins.run[rows] if len(bins.run) else bins.run
        bins = Bins(_take(bins.codes, rows), bins.categorical, bins.two_valued, run, bins.steady)
        data = Data(_take(data.exact, rows), _take(data.lanes, rows))
        rows = np.arange(len(rows), dtype=np.uint32)
    # The children of a node get their rows in the other copy.
    copies, queue = np.concatenate((rows, rows)), np.empty((room, 4), np.int64)
    tree = Tree(column, mask, left, gain)
    count = _split_nodes(tree, rule, bins, data, copies, queue, candidates, space, cuts)
    return Tree(column[:count], mask[:count], left[:count], gain[:count])


@kernel
def _take(table: np.ndarray, rows: np.ndarray) -> np.ndarray:
    taken = np.empty((len(rows), table.shape[1]), table.dtype)
    for position in range(len(rows)):
        for column in range(table.shape[1]):
            taken[position, column] = table[rows[position], column]
    return taken


@step
def _split_nodes(
    tree: Tree,
    rule: Rule,
    bins: Bins,
    data: Data,
    copies: np.ndarray,
    queue: np.ndarray,
    candidates: Candidates,
    space: Histograms,
    cuts: Cuts,
) -> int:
    """Return the number of nodes. A larger child takes its parent's place in the queue."""
    (columns, tries, state), n_rows = candidates, len(copies) // 2
    # Subtraction needs every column's histogram, and lanes that are the same in every node.
    subtracts = rule.kind != SLOPE and 2 * tries[len(tries) // 2] > len(columns)
    has_dummies = 4 * bins.two_valued.sum() > len(bins.two_valued)
    queue[0], place, count = (0, 0, n_rows, 0), 1, 1
    while place:
        place -= 1
        node, start, size = queue[place, NODE], queue[place, START], queue[place, SIZE]
        depth = queue[place, DEPTH] + 1  # of its children
        if size < 2 * smallest_leaf(rule) or depth > rule.max_depth:
            continue
        rows = copies[start : start + size]
        total = gather(rule, data, rows, space.lanes)
        if not may_split(rule, total):
            continue
        tried = columns[: tries[random_below(state, len(tries))]]
        shuffle_front(state, columns, len(tried))
        if has_dummies:
            two_valued_first(bins, tried)
        is_kept = size > (SUBTRACTED_FROM if subtracts else CHUNK)
        if is_kept and not (subtracts and node and adds_up(space.kept[place, tried[0]], total)):
            keep(bins, rows, columns if subtracts else tried, place, space)
        kept_at = place if is_kept else NOT_KEPT
        gain, column, mask = best_split(rule, bins, rows, tried, total, kept_at, space, cuts)
        if gain == 0:
            continue

        tree.column[node], tree.mask[node] = column, mask
        tree.left[node], tree.gain[node] = count, gain
        start += n_rows if start < n_rows else -n_rows
        n_left = _partition(bins.codes[:, column], mask, rows, copies[start:])
        left_is_larger = 2 * n_left > size
        queue[place + 1 - left_is_larger] = count, start, n_left, depth
        queue[place + left_is_larger] = count + 1, start + n_left, size - n_left, depth
        if subtracts and queue[place, SIZE] > SUBTRACTED_FROM and depth < rule.max_depth:
            smaller = copies[queue[place + 1, START] :][: queue[place + 1, SIZE]]
            gather(rule, data, smaller, space.lanes)
            keep(bins, smaller, columns, place + 1, space)
            subtract_next(space.kept, place, columns)
        place, count = place + 2, count + 2
    return count


@step
def _partition(codes: np.ndarray, mask: np.uint64, rows: np.ndarray, into: np.ndarray) -> int:
    """Copy the rows that go left forwards and the others backwards; return the first's number."""
    front, back = NONE, np.uint64(len(rows) - 1)
    for position in range(len(rows)):
        row = rows[position]
        goes_left = (mask >> np.uint64(codes[row])) & ONE
        into[front] = into[back] = row
        front, back = front + goes_left, back + goes_left - ONE
    return np.int64(front)  # type: ignore[return-value]
