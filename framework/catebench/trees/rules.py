"""What tells one kind of tree from another: a node's sums, and how a split is scored."""

from typing import NamedTuple

import numpy as np

from catebench.trees.jit import kernel, step
from catebench.trees.lanes import WIDTH, Lanes, load, load_across, pack, store, unpack, where

# MEAN is a regression tree. SLOPE is the causal forest's tree, on the slope of the response on
# the exposure. CONTRAST is Athey and Imbens's honest criterion, for an exposure of 0 or 1.
MEAN, SLOPE, CONTRAST = 0, 1, 2

# The lanes that a row adds to a node's sums, for a weight w, a response y and an exposure z.
# HIGH counts the rows above the node's mean z. CONTRAST keeps w z y y in place of w z z.
W, WY, ROWS, WYY, HIGH, WZ, WZY, WZZ = range(WIDTH)
WZYY = WZZ
# float32 sums lose digits as they grow, so they are taken over this many rows at a time.
CHUNK = 2048


class Rule(NamedTuple):
    kind: int
    min_rows: int = 1  # in each child of MEAN
    min_side: int = 1  # rows in each child of the others, on each side of the parent's mean z
    balance: float = 0.0  # each child's least share of the parent's rows, or exposure variation
    variance_penalty: float = 0.0  # of CONTRAST
    max_depth: int = 2**30


class Data(NamedTuple):
    exact: np.ndarray  # each row's w, y and z
    lanes: np.ndarray


@kernel
def with_lanes(rule: Rule, exact: np.ndarray) -> Data:
    lanes = np.empty((len(exact), WIDTH), np.float32)
    for row in range(len(exact)):
        store(lanes, row, _lanes(rule, exact[row], 0.0))
    return Data(exact, lanes)


@step
def _lanes(rule: Rule, row: np.ndarray, centre: float) -> Lanes:
    w, y, z = row[0], row[1] - centre, row[2]
    high, last = (z, y * y) if rule.kind == CONTRAST else (0.0, z)
    return pack(w, w * y, 1, w * y * y, high, w * z, w * z * y, w * z * last)


@step
def gather(rule: Rule, data: Data, rows: np.ndarray, lanes: np.ndarray) -> Lanes:
    """Write the lanes of a node's rows to `lanes`, and return their sum."""
    total = _gather(rule, data, rows, lanes, False)
    sums = unpack(total)
    # Beside a large mean, float32 loses the spread. Measured from one of the node's own rows it
    # is kept, and that of a constant is exactly zero.
    if sums[WY] * sums[WY] > 0.99 * sums[WYY] * sums[W]:
        total = _gather(rule, data, rows, lanes, True)
    mean_z, unit = sums[WZ] / sums[W], pack(0, 0, 0, 0, 1)
    for position in range(len(rows) if rule.kind == SLOPE else 0):
        high = where(unit * lanes[position, WZ] > unit * mean_z * lanes[position, W], 1, 0)
        store(lanes, position, load(lanes, position) + high)
        total = total + high
    return total


@step
def _gather(rule: Rule, data: Data, rows: np.ndarray, lanes: np.ndarray, centred: bool) -> Lanes:
    total = pack(0)
    for start in range(0, len(rows), CHUNK):
        chunk, part = rows[start : start + CHUNK], pack(0)
        for position in range(len(chunk)):
            if centred:
                row = _lanes(rule, data.exact[chunk[position]], data.exact[rows[0], 1])
            else:
                row = load(data.lanes, chunk[position])
            store(lanes, start + position, row)
            part = part + row
        total = total + part
    return total


@step
def smallest_leaf(rule: Rule) -> int:
    return rule.min_rows if rule.kind == MEAN else 2 * rule.min_side


@step
def may_split(rule: Rule, total: Lanes) -> bool:
    node = unpack(total)
    has_sides = min(node[HIGH], node[ROWS] - node[HIGH]) >= 2 * rule.min_side
    z_varies = node[WZ] * node[WZ] < 0.9999 * node[WZZ] * node[W]
    return (node[WYY] > 0) & (has_sides | (rule.kind == MEAN)) & (z_varies | (rule.kind != SLOPE))


@step
def label_recipe(rule: Rule, total: Lanes) -> tuple[Lanes, np.float32]:
    """The factors that turn the sums of some rows into the sum of their labels; and the labels'
    variance. A label is y less its mean, and for SLOPE (z - mean z) times y's residual on z."""
    node = unpack(total)
    mean_y, mean_z = node[WY] / node[W], node[WZ] / node[W]
    variance_y = node[WYY] / node[W] - mean_y * mean_y
    if rule.kind != SLOPE:
        return pack(-mean_y, 1), variance_y
    variance_z = node[WZZ] / node[W] - mean_z * mean_z
    slope = (node[WZY] / node[W] - mean_y * mean_z) / variance_z
    intercept = mean_y - slope * mean_z
    recipe = pack(mean_z * intercept, -mean_z, 0, 0, 0, slope * mean_z - intercept, 1, -slope)
    unexplained = max(variance_y - slope * slope * variance_z, np.float32(1e-3) * variance_y)
    return recipe, variance_z * unexplained


@step
def label_sum(recipe: Lanes, sums: Lanes) -> Lanes:
    factor = unpack(recipe)
    of_response = factor[W] * sums[W] + factor[WY] * sums[WY]
    return of_response + (factor[WZ] * sums[WZ] + factor[WZY] * sums[WZY] + factor[WZZ] * sums[WZZ])


@step
def split_gains(rule: Rule, cuts: np.ndarray, first: int, total: Lanes, recipe: Lanes) -> Lanes:
    """How much each of eight cuts improves the fit, or 0 where it is not allowed.

    A row of `cuts` has the sums of a left child.
    """
    left, whole = load_across(cuts, first), unpack(total)
    right = _less(whole, left)
    allowed = (left[W] > 0) & (right[W] > 0)
    if rule.kind == MEAN:
        least, label = (
            max(rule.min_rows, rule.balance * whole[ROWS]),
            left[WY] + unpack(recipe)[W] * left[W],
        )
        allowed = allowed & (left[ROWS] >= least) & (right[ROWS] >= least)
        return where(allowed, _explained(label, left[W], whole[W]), 0)

    allowed = allowed & _has_both_sides(rule, left) & _has_both_sides(rule, right)
    if rule.kind == SLOPE:
        least = rule.balance * (whole[WZZ] - whole[WZ] * whole[WZ] / whole[W])
        allowed = allowed & _varies_by(least, left) & _varies_by(least, right)
        return where(allowed, _explained(label_sum(recipe, left), left[W], whole[W]), 0)
    children = _contrast_fit(rule, left) + _contrast_fit(rule, right)
    return where(allowed, children - _contrast_fit(rule, whole), 0)


@step
def _less(a: Lanes, b: Lanes) -> Lanes:
    return (
        a[0] - b[0],
        a[1] - b[1],
        a[2] - b[2],
        a[3] - b[3],
        a[4] - b[4],
        a[5] - b[5],
        a[6] - b[6],
        a[7] - b[7],
    )


@step
def _explained(label: Lanes, weight: Lanes, whole_weight: float) -> Lanes:
    """The labels sum to zero, so the right child's sum is the left one's with the other sign."""
    return label * label * whole_weight / (weight * (whole_weight - weight))


@step
def _has_both_sides(rule: Rule, child: Lanes) -> Lanes:
    return (child[HIGH] >= rule.min_side) & (child[ROWS] - child[HIGH] >= rule.min_side)


@step
def _varies_by(least: float, child: Lanes) -> Lanes:
    """Whether the exposure's sum of squares about the child's own mean is at least `least`."""
    return (child[WZZ] - least) * child[W] >= child[WZ] * child[WZ]


@step
def _contrast_fit(rule: Rule, node: Lanes) -> Lanes:
    """N (t^2 - penalty (v1 / N1 + v0 / N0)), for a node with effect t and arm variances v."""
    treated, control = node[WZ], node[W] - node[WZ]
    mean_1, mean_0 = node[WZY] / treated, (node[WY] - node[WZY]) / control
    variance_1 = node[WZYY] / treated - mean_1 * mean_1
    variance_0 = (node[WYY] - node[WZYY]) / control - mean_0 * mean_0
    noise = variance_1 / node[HIGH] + variance_0 / (node[ROWS] - node[HIGH])
    return node[W] * ((mean_1 - mean_0) * (mean_1 - mean_0) - rule.variance_penalty * noise)
