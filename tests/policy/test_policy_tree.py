import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import catebench


def questions(x):
    for _, column in x.items():
        if column.dtype.kind != "f":
            yield from (column == level for level in column.dropna().unique())
        else:
            for top in np.sort(column.dropna().unique()):
                yield from (column <= top, (column <= top) | column.isna())


def brute_force(masks, rewards, rows, depth, least):
    best = rewards[rows].sum(axis=0).max() if rows.sum() >= least else -np.inf
    for mask in masks if depth else ():
        if 0 < (rows & mask).sum() < rows.sum():
            sides = (brute_force(masks, rewards, rows & m, depth - 1, least) for m in (mask, ~mask))
            best = max(best, sum(sides))
    return best


@given(
    seed=st.integers(0, 10**6),
    values=st.integers(2, 4),
    actions=st.integers(2, 3),
    depth=st.integers(1, 3),
    least=st.sampled_from([1, 3]),
    is_messy=st.booleans(),
)
def test_no_tree_earns_more(seed, values, actions, depth, least, is_messy):
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(1.0 * rng.integers(values, size=(30, 3)), columns=["a", "b", "c"])
    if is_messy:
        x = x.assign(a=x["a"].mask(rng.random(30) < 0.2), c=rng.choice(["u", "v", "w"], 30))
    rewards = rng.standard_normal((30, actions))
    chosen = catebench.policy_tree(x, rewards, depth=depth, min_leaf=least).predict(x)
    masks = np.unique([mask.to_numpy() for mask in questions(x)], axis=0)
    best = brute_force(masks, rewards, np.ones(30, bool), depth, least)
    assert rewards[np.arange(30), chosen].sum() == pytest.approx(best)


def test_it_sees_what_a_greedy_tree_cannot_and_stops_there():
    x = pd.DataFrame(np.random.default_rng(0).integers(2, size=(200, 4)), columns=list("abcd"))
    gain = np.where(x["a"] == x["c"], 1.0, -1.0)
    tree = catebench.policy_tree(x, np.column_stack([0 * gain, gain]), depth=3)
    assert len(repr(tree).splitlines()) == 4
    np.testing.assert_array_equal(tree.predict(x[["d", "c", "b", "a"]]), gain > 0)


@pytest.mark.parametrize(
    ("rewards", "options", "words"),
    [
        (np.zeros((9, 2)), {}, "shape"),
        (np.zeros(10), {}, "shape"),
        (np.full((10, 2), np.nan), {}, "missing"),
        (np.zeros((10, 2)), {"depth": 4}, "depth"),
        (np.zeros((10, 2)), {"min_leaf": 0}, "min_leaf"),
    ],
)
def test_bad_input_is_refused(rewards, options, words):
    with pytest.raises(catebench.InputError, match=words):
        catebench.policy_tree(pd.DataFrame({"a": range(10)}), rewards, **options)


def test_too_large_a_search_is_refused_with_its_cure():
    with pytest.raises(catebench.InputError, match="Lower depth or bins"):
        catebench.policy_tree(np.zeros((2000, 1000)), np.zeros((2000, 2)), depth=3)
