"""A tree, and the way of rows down it."""

from typing import Any, NamedTuple

import numpy as np

from catebench.trees.jit import NONE, ONE, kernel, step

ALL_LEFT, ALL_RIGHT = ~NONE, NONE


class Tree(NamedTuple):
    """The children of node i are left[i] and left[i] + 1, and come after it. The root is 0.

    A leaf sends all bins left, to itself.
    """

    column: np.ndarray
    mask: np.ndarray  # the bins that go left
    left: np.ndarray
    gain: np.ndarray


def is_leaf(tree: Tree) -> np.ndarray:
    return tree.left == np.arange(len(tree.left))


@kernel
def find_leaves(tree: Tree, codes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The leaf of each of the `rows` (uint32).

    Six rows go down in step, so that the processor need not wait for any one of them.
    """
    leaves = np.empty(len(rows) + 6, np.uint32)
    for group in range((len(rows) + 5) // 6):
        near_rows, far_rows = _three(rows, 6 * group), _three(rows, 6 * group + 3)
        near = far = NONE, NONE, NONE
        before = NONE
        while True:
            near, far = _down(tree, codes, near, near_rows), _down(tree, codes, far, far_rows)
            reached = near[0] + near[1] + near[2] + far[0] + far[1] + far[2]
            if reached == before:
                break
            before = reached
        for index in range(3):
            leaves[6 * group + index], leaves[6 * group + 3 + index] = near[index], far[index]
    return leaves[: len(rows)]


@step
def _three(rows: np.ndarray, first: int) -> Any:
    """Past the end, the last row stands in."""
    start, last = np.uint64(first), np.uint64(len(rows) - 1)
    return rows[min(start, last)], rows[min(start + ONE, last)], rows[min(start + ONE + ONE, last)]


@step
def _down(tree: Tree, codes: np.ndarray, nodes: Any, rows: Any) -> Any:
    def child(node: np.uint64, row: int) -> np.uint64:
        goes_right = (~tree.mask[node] >> np.uint64(codes[row, tree.column[node]])) & ONE
        return np.uint64(tree.left[node]) + goes_right

    return child(nodes[0], rows[0]), child(nodes[1], rows[1]), child(nodes[2], rows[2])


@kernel
def node_sums(tree: Tree, codes: np.ndarray, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The sums of `values` over those of the `rows` that pass through each node."""
    sums, leaves = np.zeros((len(tree.left), values.shape[1])), find_leaves(tree, codes, rows)
    for position in range(len(rows)):
        add_row(sums[leaves[position]], values[rows[position]])
    for node in range(len(sums) - 1, -1, -1):
        if tree.left[node] != node:
            add_row(sums[node], sums[tree.left[node]])
            add_row(sums[node], sums[tree.left[node] + 1])
    return sums


@step
def add_row(total: np.ndarray, values: np.ndarray) -> None:
    """Moments come in threes, and saying so spares a short loop its preparations."""
    for first in range(0, len(total), 3):
        for index in range(3):
            total[np.uint64(first + index)] += values[np.uint64(first + index)]
