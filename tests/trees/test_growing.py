from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeRegressor

from catebench.trees.binning import Binning
from catebench.trees.growing import grow_greedily
from catebench.trees.pruning import _keep_splits, _prune
from catebench.trees.rules import CONTRAST, MEAN, SLOPE, Rule, with_lanes
from catebench.trees.tree import find_leaves

SEEDS = st.integers(0, 10**6)


def grown(rule, matrix, levels, data, cluster=None, rows=None):
    bins = Binning(matrix, levels).bin(matrix, cluster)
    rows = np.arange(len(matrix), dtype=np.uint32) if rows is None else rows
    return grow_greedily(rule, bins, with_lanes(rule, np.ascontiguousarray(data)), rows), bins


def node_members(tree, bins):
    members = {0: np.arange(len(bins.codes))}
    for node, child in enumerate(tree.left):
        if child != node:
            rows = members[node]
            left = tree.mask[node] >> bins.codes[rows, tree.column[node]].astype(np.uint64) & 1 == 1
            members[child], members[child + 1] = rows[left], rows[~left]
    return members


def all_splits(matrix, n_values):
    return [
        (column <= cut) | (np.isnan(column) & missing_left)
        for column in matrix.T
        for cut in range(n_values)
        for missing_left in (False, True)
    ]


def plain_gain(rule, left, w, y, z):
    def mean(values, rows):
        return np.average(values[rows], weights=w[rows])

    everyone = np.ones(len(y), bool)
    dz, dy = z - mean(z, everyone), y - mean(y, everyone)
    for child in (left, ~left):
        if (
            child.sum() < rule.min_rows
            or min((dz[child] > 0).sum(), (dz[child] <= 0).sum()) < rule.min_side
        ):
            return 0
        if rule.kind == MEAN and child.mean() < rule.balance:
            return 0
        if rule.kind == SLOPE and w[child] @ (z[child] - mean(z, child)) ** 2 < rule.balance * (
            w @ dz**2
        ):
            return 0
    if rule.kind == CONTRAST:

        def fit(rows):
            arms = [rows & (z == 1), rows & (z == 0)]
            noise = sum(mean((y - mean(y, arm)) ** 2, arm) / arm.sum() for arm in arms)
            effect = mean(y, arms[0]) - mean(y, arms[1])
            return w[rows].sum() * (effect**2 - rule.variance_penalty * noise)

        return fit(left) + fit(~left) - fit(everyone)
    label = dz * (dy - dz * (w @ (dz * dy)) / (w @ dz**2)) if rule.kind == SLOPE else dy
    return sum(w[child].sum() * mean(label, child) ** 2 for child in (left, ~left))


@pytest.mark.parametrize(
    "rule", [Rule(MEAN, 3, 0, 0.11), Rule(SLOPE, 1, 3, 0.05), Rule(CONTRAST, 1, 3, 0.0, 2.0)]
)
@given(seed=SEEDS, width=st.integers(1, 11), periods=st.sampled_from([1, 3]), gaps=st.booleans())
def test_property_the_first_split_is_the_best_of_all(rule, seed, width, periods, gaps):
    rng, n = np.random.default_rng(seed), 60
    cluster = np.arange(n) // periods
    matrix = rng.integers(0, 12, (n, width)).astype(float)
    matrix[rng.random(matrix.shape) < 0.2 * gaps] = np.nan
    dummies = rng.random(width) < rng.random()
    matrix[:, dummies] = rng.random((n, dummies.sum())) < 0.3
    matrix[:, :5] = matrix[cluster, :5]
    w, y = rng.uniform(0.2, 2, n), rng.standard_normal(n)
    z = {MEAN: np.zeros(n), SLOPE: rng.standard_normal(n), CONTRAST: rng.permutation(n) % 2}[
        rule.kind
    ]
    tree, _ = grown(rule, matrix, np.zeros(width, int), np.column_stack([w, y, z]), cluster)

    best = max(0, *(plain_gain(rule, left, w, y, z) for left in all_splits(matrix, 12)))
    assert tree.gain[0] == pytest.approx(best, rel=1e-3, abs=1e-3)


@pytest.mark.parametrize(
    "rule", [Rule(MEAN, 100), Rule(SLOPE, 1, 50, 0.05), Rule(CONTRAST, 1, 50, 0.0, 2.0)]
)
@pytest.mark.parametrize("trouble", ["none", "far apart", "outlier", "heavy weights", "dummies"])
def test_property_every_split_of_a_large_tree_is_the_best_of_all(rule, trouble):
    """Large nodes are summed in chunks, or get their sums by subtraction, all in float32."""
    rng, n = np.random.default_rng(1), 12_000
    cluster = np.arange(n) // 2
    matrix = rng.integers(0, 5, (n, 5)).astype(float)
    matrix[:, :4] = matrix[cluster, :4] % (2 if trouble == "dummies" else 5)
    matrix[rng.random(n) < 0.1, 4] = np.nan
    z = {MEAN: np.zeros(n), SLOPE: rng.standard_normal(n), CONTRAST: rng.permutation(n) % 2}[
        rule.kind
    ]
    w, y = rng.uniform(0.2, 2, n), rng.standard_normal(n) + matrix[:, 1] * (1 + z)
    y += 1e7 * (matrix[:, 0] == 0) * (trouble == "far apart")
    y[0] += 1e7 * (trouble == "outlier")
    w *= 1 + 1e3 * (matrix[:, 0] == 0) * (trouble == "heavy weights")
    tree, bins = grown(rule, matrix, np.zeros(5, int), np.column_stack([w, y, z]), cluster)

    members = node_members(tree, bins)
    for node in [node for node, rows in members.items() if len(rows) > 800]:
        rows = members[node]
        best = max(
            plain_gain(rule, left, w[rows], y[rows], z[rows])
            for left in all_splits(matrix[rows], 5)
        )
        chosen = np.isin(rows, members[tree.left[node]])  # At a leaf that is all rows.
        assert plain_gain(rule, chosen, w[rows], y[rows], z[rows]) >= 0.99 * best
    leaves = find_leaves(tree, bins.codes, np.arange(n, dtype=np.uint32))
    assert all((leaves[members[leaf]] == leaf).all() for leaf in np.unique(leaves))


@given(seed=SEEDS)
def test_property_a_category_is_split_at_its_best_subset(seed):
    rng = np.random.default_rng(seed)
    level, w, z = rng.integers(0, 6, 120), rng.uniform(0.5, 2, 120), np.zeros(120)
    y = 3 * rng.permutation(6)[level] + rng.standard_normal(120)
    tree, bins = grown(Rule(MEAN), level[:, None] * 1.0, np.array([6]), np.column_stack([w, y, z]))
    left = (tree.mask[0] >> bins.codes[:, 0].astype(np.uint64)) & 1 == 1
    subsets = [subset for size in range(1, 6) for subset in combinations(range(6), size)]
    best = max(plain_gain(Rule(MEAN), np.isin(level, subset), w, y, z) for subset in subsets)
    assert plain_gain(Rule(MEAN), left, w, y, z) == pytest.approx(best)


@pytest.mark.parametrize("penalty", [0, 2, 8])
def test_a_whole_tree_and_its_pruning_equal_scikit_learn(penalty):
    rng = np.random.default_rng(3)
    matrix = rng.integers(0, 40, (500, 4)).astype(float)
    y, w = (
        np.sin(matrix[:, 0] / 5) + matrix[:, 1] / 20 + rng.standard_normal(500),
        rng.uniform(0.5, 2, 500),
    )
    tree, bins = grown(Rule(MEAN, 15), matrix, np.zeros(4, int), np.column_stack([w, y, 0 * y]))
    tree = _keep_splits(
        tree, _prune(tree, np.ones(len(tree.gain)), np.array([1.0 * penalty]))[0][:, 0]
    )
    leaves = find_leaves(tree, bins.codes, np.arange(500, dtype=np.uint32))
    fitted = np.bincount(leaves, w * y)[leaves] / np.bincount(leaves, w)[leaves]
    peer = DecisionTreeRegressor(min_samples_leaf=15, ccp_alpha=penalty / w.sum()).fit(matrix, y, w)
    np.testing.assert_allclose(fitted, peer.predict(matrix))


def test_a_tree_on_many_scattered_rows_is_the_tree_on_those_rows_alone():
    rng = np.random.default_rng(0)
    matrix, data = rng.integers(0, 9, (30_000, 3)) * 1.0, rng.random((30_000, 3))
    rows = np.flatnonzero(rng.random(30_000) < 0.4).astype(np.uint32)
    scattered = grown(Rule(MEAN, 200), matrix, np.zeros(3, int), data, rows=rows)[0]
    alone = grown(Rule(MEAN, 200), matrix[rows], np.zeros(3, int), data[rows])[0]
    assert len(alone.left) > 50
    np.testing.assert_array_equal(scattered, alone)
