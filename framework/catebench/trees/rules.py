"""What tells one kind of tree from another: how a node relabels its rows, and scores a split."""

from typing import Any, NamedTuple

import numpy as np

from catebench.trees.jit import step
from catebench.trees.lanes import lane, subtract

# MEAN is a regression tree. SLOPE is the causal forest's tree, on the slope of the response on
# the exposure. CONTRAST is Athey and Imbens's honest criterion, for an exposure of 0 or 1.
MEAN, SLOPE, CONTRAST = 0, 1, 2

# The columns of the data that a tree grows on.
ROW_WEIGHT, RESPONSE, EXPOSURE = 0, 1, 2

# The lanes that a row adds to its histogram bin. HIGH and LOW count rows on each side of the
# node's mean exposure. CONTRAST keeps the exposed rows' sum of squares in SPREAD.
WEIGHT, LABEL, HIGH, LOW, EXPOSED, SPREAD, EXPOSED_LABEL, SQUARES = range(8)


class Rule(NamedTuple):
    kind: int
    min_rows: int = 1  # in each child
    min_side: int = 0  # rows in each child on each side of the parent's mean exposure
    balance: float = 0.0  # each child's least share of the parent's rows, or exposure variation
    variance_penalty: float = 0.0  # of CONTRAST


@step
def relabel(rule: Rule, data: np.ndarray, rows: np.ndarray, labels: np.ndarray) -> bool:
    """Write the lanes of a node's rows to `labels`, and say whether the node may split."""
    weight = response = exposure = product = square = 0.0
    varies = False
    for row in rows:
        w, y, z = data[row, ROW_WEIGHT], data[row, RESPONSE], data[row, EXPOSURE]
        weight += w
        response += w * y
        exposure += w * z
        product += w * z * y
        square += w * z * z
        varies |= y != data[rows[0], RESPONSE]
    mean_response, mean_exposure = response / weight, exposure / weight
    variation = square - exposure * mean_exposure
    if not varies or (rule.kind != MEAN and variation <= 1e-12 * square):
        return False
    slope = (product - exposure * mean_response) / variation

    high = 0
    for position in range(len(rows)):
        row = rows[position]
        w, y, z = data[row, ROW_WEIGHT], data[row, RESPONSE] - mean_response, data[row, EXPOSURE]
        out = labels[position]
        is_high = z > mean_exposure
        high += is_high
        out[WEIGHT], out[HIGH], out[LOW] = w, is_high, not is_high
        if rule.kind == SLOPE:
            z -= mean_exposure
            y = z * (y - slope * z)
            out[SPREAD] = w * z * z
        elif rule.kind == CONTRAST:
            out[SPREAD], out[EXPOSED_LABEL] = w * z * y * y, w * z * y
        else:
            out[SPREAD] = 1.0
        out[LABEL], out[EXPOSED], out[SQUARES] = w * y, w * z, w * y * y
    return min(high, len(rows) - high) >= 2 * rule.min_side


@step
def hurdle(rule: Rule, total: Any, to_beat: float) -> np.float32:
    """What `may_win` compares with. CONTRAST has no shortcut, so every split clears its hurdle."""
    return np.float32(-1 if rule.kind == CONTRAST else to_beat / lane(total, WEIGHT))


@step
def may_win(left: Any, total: Any, bar: np.float32) -> bool:
    """Nearly all splits lose, and this turns them away without a division."""
    weight = lane(left, WEIGHT)
    return lane(left, LABEL) * lane(left, LABEL) > bar * weight * (lane(total, WEIGHT) - weight)


@step
def split_gain(rule: Rule, left: Any, total: Any) -> np.float32:
    """How much a split improves the fit, or 0 if it is not allowed."""
    right = subtract(total, left)
    if not _allowed(rule, left, total) & _allowed(rule, right, total):
        return np.float32(0)
    if rule.kind == CONTRAST:
        children = _contrast_fit(rule, left) + _contrast_fit(rule, right)
        return np.float32(children - _contrast_fit(rule, total))
    # The labels sum to zero, so the right child's sum is the left one's with the other sign.
    squared = lane(left, LABEL) * lane(left, LABEL)
    return squared * lane(total, WEIGHT) / (lane(left, WEIGHT) * lane(right, WEIGHT))


@step
def _allowed(rule: Rule, child: Any, total: Any) -> bool:
    high, low = lane(child, HIGH), lane(child, LOW)
    variation = lane(child, SPREAD) - lane(child, EXPOSED) ** 2 / lane(child, WEIGHT)
    balanced = (rule.balance == 0) | (variation >= rule.balance * lane(total, SPREAD))
    enough = (high + low >= rule.min_rows) & (min(high, low) >= rule.min_side)
    return enough & balanced & (lane(child, WEIGHT) > 0)


@step
def _contrast_fit(rule: Rule, node: Any) -> float:
    """N (t^2 - penalty (v1 / N1 + v0 / N0)), for a node with effect t and arm variances v."""
    treated, control = lane(node, EXPOSED), lane(node, WEIGHT) - lane(node, EXPOSED)
    mean_1 = lane(node, EXPOSED_LABEL) / treated
    mean_0 = (lane(node, LABEL) - lane(node, EXPOSED_LABEL)) / control
    variance_1 = lane(node, SPREAD) / treated - mean_1 * mean_1
    variance_0 = (lane(node, SQUARES) - lane(node, SPREAD)) / control - mean_0 * mean_0
    noise = variance_1 / lane(node, HIGH) + variance_0 / lane(node, LOW)
    penalty = np.float32(rule.variance_penalty)
    return lane(node, WEIGHT) * ((mean_1 - mean_0) * (mean_1 - mean_0) - penalty * noise)
