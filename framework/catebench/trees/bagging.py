"""The kernels that turn trees into an honest forest. Each works through a batch of trees."""

from typing import NamedTuple

import numpy as np

from catebench.trees.binning import Bins
from catebench.trees.cuts import room_for_cuts
from catebench.trees.growing import Candidates, grow
from catebench.trees.histograms import histograms
from catebench.trees.jit import kernel, step
from catebench.trees.rules import Data, Rule
from catebench.trees.shuffling import shuffle_front
from catebench.trees.tree import ALL_LEFT, ALL_RIGHT, Tree, add_row, find_leaves, node_sums

OUT_OF_BAG, GROWING, ESTIMATING = 0, 1, 2
BAG, HALVES, SPLITS = 0, 1, 2  # a tree's three seeds


class Bags(NamedTuple):
    """A tree's bag has `size` of the clusters in `pool`. Rows that are not `active` train
    nothing, but are out of bag whenever their cluster is."""

    cluster: np.ndarray
    active: np.ndarray
    pool: np.ndarray
    size: int


class Batch(NamedTuple):
    """Trees laid end to end: tree i has the nodes from starts[i] up to starts[i + 1]."""

    nodes: Tree
    means: np.ndarray  # of the moments in each node
    starts: np.ndarray
    seeds: np.ndarray


@kernel
def grow_batch(
    rule: Rule,
    bins: Bins,
    bags: Bags,
    data: Data,
    moments: np.ndarray,
    tries: np.ndarray,
    columns_per_tree: int,
    seeds: np.ndarray,
    sums: np.ndarray,
) -> Batch:
    """Grow a tree for each row of `seeds`, and add its leaves' means to its out-of-bag `sums`,
    unless those are empty."""
    width = len(bins.categorical)
    space, cuts = histograms(len(moments), width), room_for_cuts(width)
    trees, means = [], []
    for index in range(len(seeds)):
        out_of_bag, growing, estimating = draw_rows(bags, seeds[index])
        state, columns = seeds[index, SPLITS:].copy(), np.arange(width, dtype=np.uint32)
        shuffle_front(state, columns, columns_per_tree)
        candidates = Candidates(columns[:columns_per_tree], tries, state)
        tree = grow(rule, bins, data, growing, candidates, space, cuts)
        trees.append(tree)
        means.append(node_sums(tree, bins.codes, estimating, moments))
        _make_honest(tree, means[-1])
        _add_means(tree, means[-1], bins.codes, out_of_bag[: len(sums)], sums)
    return joined(trees, means, seeds)


@kernel
def add_predictions(
    batch: Batch, count: int, codes: np.ndarray, bags: Bags, out_of_bag: bool, sums: np.ndarray
) -> None:
    """Add the leaves' means of the first `count` trees to `sums`, for all rows or out of bag."""
    rows = np.arange(len(codes), dtype=np.uint32)
    for index in range(count):
        if out_of_bag:
            rows = draw_rows(bags, batch.seeds[index])[OUT_OF_BAG]
        tree, means = _member(batch, index)
        _add_means(tree, means, codes, rows, sums)


@kernel
def add_spreads(
    batch: Batch,
    gradient: np.ndarray,
    codes: np.ndarray,
    bags: Bags,
    out_of_bag: bool,
    sums: np.ndarray,
) -> None:
    """Add to `sums` the pairs of trees that reach each row, the square of their mean linearised
    estimate, and the square of half their difference."""
    rows = np.arange(len(codes), dtype=np.uint32)
    for index in range(1, len(batch.seeds), 2):
        if out_of_bag:
            rows = draw_rows(bags, batch.seeds[index])[OUT_OF_BAG]
        (one, one_means), (other, other_means) = _member(batch, index - 1), _member(batch, index)
        one_leaves, other_leaves = find_leaves(one, codes, rows), find_leaves(other, codes, rows)
        for position, row in enumerate(rows):
            first = second = 0.0
            for moment in range(gradient.shape[1]):
                first += gradient[row, moment] * one_means[one_leaves[position], moment]
                second += gradient[row, moment] * other_means[other_leaves[position], moment]
            sums[row, 0] += one_means[one_leaves[position], -1]
            sums[row, 1] += (first + second) ** 2 / 4
            sums[row, 2] += (first - second) ** 2 / 4


@kernel
def count_splits(batch: Batch, counts: np.ndarray) -> None:
    """Add the trees' splits to counts[depth, column], passing over those that gave way."""
    for index in range(len(batch.seeds)):
        tree = _member(batch, index)[0]
        depth = np.zeros(len(tree.left), np.int64)
        for node in range(len(tree.left)):
            child, mask = tree.left[node], tree.mask[node]
            if child == node:
                continue
            is_split = mask != ALL_LEFT and mask != ALL_RIGHT
            depth[child] = depth[child + 1] = depth[node] + is_split
            if not is_split:
                depth[child + (mask == ALL_LEFT)] = len(counts)
            elif depth[node] < len(counts):
                counts[depth[node], tree.column[node]] += 1


@kernel
def draw_rows(bags: Bags, seeds: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The out-of-bag, growing and estimating rows of one tree."""
    cluster, pool, seeds = bags.cluster, bags.pool.copy(), seeds.copy()
    shuffle_front(seeds[BAG:], pool, bags.size)
    shuffle_front(seeds[HALVES:], pool[: bags.size], bags.size // 2)
    role = np.zeros(len(cluster), np.uint8)
    for position in range(bags.size):
        role[pool[position]] = GROWING if position < bags.size // 2 else ESTIMATING

    rows = np.empty((3, len(cluster) + 1), np.uint32)
    n_out = n_growing = n_estimating = np.uint64(0)
    for row in range(len(cluster)):
        part = role[cluster[row]]
        rows[OUT_OF_BAG, n_out] = rows[GROWING, n_growing] = rows[ESTIMATING, n_estimating] = row
        n_out += np.uint64(part == OUT_OF_BAG)
        n_growing += np.uint64((part == GROWING) & bags.active[row])
        n_estimating += np.uint64((part == ESTIMATING) & bags.active[row])
    return rows[OUT_OF_BAG, :n_out], rows[GROWING, :n_growing], rows[ESTIMATING, :n_estimating]


@step
def _make_honest(tree: Tree, sums: np.ndarray) -> None:
    """Turn the nodes' sums into means. A split with an empty side gives way to its other child."""
    for node in range(len(sums)):
        child, share = tree.left[node], 1 / max(sums[node, -1], 1)
        if child != node and min(sums[child, -1], sums[child + 1, -1]) == 0:
            tree.mask[node] = ALL_LEFT if sums[child, -1] else ALL_RIGHT
        for moment in range(sums.shape[1]):
            sums[node, moment] *= share


@kernel
def _add_means(
    tree: Tree, means: np.ndarray, codes: np.ndarray, rows: np.ndarray, sums: np.ndarray
) -> None:
    leaves = find_leaves(tree, codes, rows)
    for position in range(len(rows)):
        add_row(sums[rows[position]], means[leaves[position]])


@kernel
def _member(batch: Batch, index: int) -> tuple[Tree, np.ndarray]:
    own, (column, mask, left, gain) = (
        slice(batch.starts[index], batch.starts[index + 1]),
        batch.nodes,
    )
    return Tree(column[own], mask[own], left[own], gain[own]), batch.means[own]


@kernel
def joined(trees: list[Tree], means: list[np.ndarray], seeds: np.ndarray) -> Batch:
    starts = np.zeros(len(trees) + 1, np.int64)
    for index in range(len(trees)):
        starts[index + 1] = starts[index] + len(means[index])
    count = starts[-1]
    column, mask = np.empty(count, np.uint32), np.empty(count, np.uint64)
    left, gain = np.empty(count, np.uint32), np.empty(count, np.float32)
    all_means = np.zeros((count, means[0].shape[1]))
    for index, tree in enumerate(trees):
        for node in range(len(tree.left)):
            place = starts[index] + node
            column[place], mask[place] = tree.column[node], tree.mask[node]
            left[place], gain[place] = tree.left[node], tree.gain[node]
            add_row(all_means[place], means[index][node])
    return Batch(Tree(column, mask, left, gain), all_means, starts, seeds)
