"""The kernels that turn trees into an honest forest: subsamples, leaf means and their sums."""

import numpy as np

from catebench.trees.growing import LEAF, Tree, shuffle_front
from catebench.trees.jit import kernel

OUT_OF_BAG, GROWING, ESTIMATING = 0, 1, 2


@kernel
def draw_rows(
    cluster: np.ndarray, active: np.ndarray, pool: np.ndarray, bag_size: int, seeds: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The out-of-bag, growing and estimating rows of one tree.

    seeds[0] draws `bag_size` clusters from `pool`, and seeds[1] halves them. Rows that are not
    `active` train nothing, but are out of bag whenever their cluster is.
    """
    pool, seeds = pool.copy(), seeds.copy()
    shuffle_front(seeds[0:1], pool, bag_size)
    shuffle_front(seeds[1:2], pool[:bag_size], bag_size // 2)
    role = np.zeros(len(cluster), np.uint8)
    for position in range(bag_size):
        role[pool[position]] = GROWING if position < bag_size // 2 else ESTIMATING

    rows = np.empty((3, len(cluster) + 1), np.uint32)
    n_out = n_growing = n_estimating = np.uint64(0)
    for row in range(len(cluster)):
        part = role[cluster[row]]
        rows[OUT_OF_BAG, n_out] = rows[GROWING, n_growing] = rows[ESTIMATING, n_estimating] = row
        n_out += np.uint64(part == OUT_OF_BAG)
        n_growing += np.uint64((part == GROWING) & active[row])
        n_estimating += np.uint64((part == ESTIMATING) & active[row])
    return rows[OUT_OF_BAG, :n_out], rows[GROWING, :n_growing], rows[ESTIMATING, :n_estimating]


@kernel
def fill_leaves(tree: Tree, span: np.ndarray, rows: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """Each leaf's mean `moments` over the routed `rows`.

    A split with an empty side is changed to send everything to its other child.
    """
    means = np.zeros((len(tree.column), moments.shape[1]))
    for node in range(len(tree.column)):
        start, end, child = span[node, 0], span[node, 1], tree.left[node]
        if tree.column[node] != LEAF:
            if span[child, 1] == start:
                tree.mask[node] = np.uint64(0)
            elif span[child, 1] == end:
                tree.mask[node] = ~np.uint64(0)
        elif end > start:
            for moment in range(moments.shape[1]):
                total = 0.0
                for row in rows[start:end]:
                    total += moments[row, moment]
                means[node, moment] = total / (end - start)
    return means


@kernel
def add_leaf_means(
    tree: Tree, span: np.ndarray, rows: np.ndarray, means: np.ndarray, sums: np.ndarray
) -> None:
    """Add to each routed row's `sums` the means of its leaf."""
    for node in range(len(tree.column)):
        if tree.column[node] == LEAF:
            for row in rows[span[node, 0] : span[node, 1]]:
                for moment in range(means.shape[1]):
                    sums[row, moment] += means[node, moment]


@kernel
def count_splits(tree: Tree, counts: np.ndarray) -> None:
    """Add the tree's splits to counts[depth, column], passing over those that gave way."""
    depth = np.zeros(len(tree.column), np.int64)
    for node in range(len(tree.column)):
        if tree.column[node] == LEAF:
            continue
        child, mask = tree.left[node], tree.mask[node]
        is_split = mask != np.uint64(0) and mask != ~np.uint64(0)
        depth[child] = depth[child + 1] = depth[node] + is_split
        if not is_split:
            depth[child + (mask != np.uint64(0))] = len(counts)
        elif depth[node] < len(counts):
            counts[depth[node], tree.column[node]] += 1
