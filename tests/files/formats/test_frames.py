import numpy as np
import pandas as pd
import polars as pl
import pytest

from catebench import InputError


def test_any_index_is_passed_over_unless_it_is_named(frame, load, assert_same):
    indexed = frame.set_index(
        pd.MultiIndex.from_arrays([np.arange(60) // 2, ["k"] * 60], names=["id", None])
    )
    before = indexed.copy()
    assert_same(load(indexed, covariates="all", missing=[-99]), frame)
    assert load(indexed, cluster="id").n_clusters == 30
    pd.testing.assert_frame_equal(indexed, before)


def test_polars_frames_and_the_order_of_their_levels(frame, load, assert_same):
    table = pl.from_pandas(frame).with_columns(pl.Series("odd", [object()] * 60), tags=[1, 2])
    assert_same(load(table), frame)
    assert_same(load(table.lazy()), frame)
    order = ("St. Gallen", "Zürich", "Genève")
    for kind, expected in [(pl.Enum(order), order), (pl.Categorical, tuple(sorted(order)))]:
        assert tuple(load(table.cast({"b": kind})).x["b"].cat.categories) == expected


def test_unused_columns_never_stop_a_run(frame, load, assert_same):
    odd = frame.assign(tags=[{}] * 60, far=b"x", twice=1, again=2)
    odd = odd.rename(columns={"again": "twice"})
    assert_same(load(odd), frame)
    with pytest.raises(InputError, match="'tags' holds values of the type dict"):
        load(odd, covariates="tags")
    with pytest.raises(InputError, match="2 columns are named 'twice'"):
        load(odd, covariates="twice")
