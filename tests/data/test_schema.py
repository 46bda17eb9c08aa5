import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from catebench import InputError
from catebench.data.schema import Covariate, Schema


def test_spellings_of_a_level_are_one_also_in_new_rows():
    towns = ["Basel", "BASEL", "Basel ", "New Haven", "New Haven", "new\u00a0haven", "Bern\0", " "]
    schema = Schema.of(pd.DataFrame({"town": towns}))
    (town,) = schema.covariates
    assert town.levels == ("Basel", "Bern", "New Haven") and town.has_missing
    assert town.merged == (("Basel", "BASEL"), ("New Haven", "new\u00a0haven"))
    codes = schema.codes(pd.DataFrame({"town": ["basel", "NewHaven", "Paris"]}))
    np.testing.assert_equal(codes[:, 0], [0, 2, np.nan])


def test_a_category_keeps_its_order():
    grades = pd.Categorical(
        ["good", "poor", "fair"], ["poor", "fair", "none", "good"], ordered=True
    )
    assert Covariate.of(pd.Series(grades)).levels == ("poor", "fair", "good")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([Decimal("1.5"), 2], [1.5, 2]),
        ([True, np.False_], [1, 0]),
        ([dt.date(1500, 1, 1), dt.datetime(9999, 12, 31, 12)], [-171_664, 2_932_896.5]),
        ([dt.time(6), dt.timedelta(400)], [0.25, 400]),
        ([pd.Period("1970Q2"), pd.Period("1970-02")], [90, 31]),
    ],
)
def test_objects_that_stand_for_numbers(cells, expected):
    frame = pd.DataFrame({"x": [*cells, None]}, dtype=object)
    np.testing.assert_equal(Schema.of(frame).codes(frame)[:, 0], [*expected, np.nan])


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([f"name {row % 35}" for row in range(40)], "35 levels in 40 rows"),
        (["14 May 2021", "2 June 2021", "ongoing"] * 9, "dates or times, but holds 'ongoing'"),
        (["2021-02-30", "2021-02-28"] * 9, "not all are valid"),
        (["9:15", "10:30", "noon"] * 9, "dates or times, but holds 'noon'"),
    ],
)
def test_what_is_no_category_is_refused(cells, message):
    with pytest.raises(InputError, match=message):
        Covariate.of(pd.Series(cells, name="x"))


def test_matched_pairs_are_a_category():
    assert len(Covariate.of(pd.Series([f"pair {row // 2}" for row in range(40)])).levels) == 20
