import datetime as dt

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from catebench import InputError
from catebench.data.columns import as_numbers
from catebench.files.times import times


@pytest.mark.parametrize(
    "spelled",
    [
        "%Y-%m-%d",
        "%d/%m/%Y",
        "%m/%d/%y",
        "%d.%m.%Y",
        "%d%b%Y",
        "%B %d, %Y",
        "%d %b %Y",
        "%d%b%Y:%H:%M:%S",
        "%m/%d/%y %I:%M %p",
        "%Y年%m月%d日",
    ],
)
def test_dates_are_days(frame, tmp_path, spelled, load):
    dates = pd.date_range("2020-01-05", periods=60, freq="5D")
    frame.assign(c=dates.strftime(spelled)).to_csv(tmp_path / "f.csv", index=False)
    assert list(load(tmp_path / "f.csv").x["c"]) == list(range(18266, 18266 + 300, 5))


@pytest.mark.parametrize(
    ("written", "days"),
    [
        (["14 May 1970", "2 Jan 1970", "1st September 1970", "1 Sept. 1970"], [133, 1, 243, 243]),
        (["1970-01-02", "9999-12-31", "1500-01-01 12:00"], [1, 2_932_896, -171_663.5]),
        (["14/01/1970", "31/12/9999"], [13, 2_932_896]),
        (["1970-01-02T00:00+06:00", "1970-01-02T00:00Z"], [0.75, 1]),
        (["06:00", "36:00:00", "12:00 AM", "6:00 p.m.", "-6:00"], [0.25, 1.5, 0, 0.75, -0.25]),
        (
            ["428 days", "1 day, 6:00:00", "-1 days +18:00:00", "2 weeks 12 hours"],
            [428, 1.25, -0.25, 14.5],
        ),
        (["P3DT12H", "PT6H"], [3.5, 0.25]),
    ],
)
def test_times_as_text(written, days):
    parsed = times(pd.Series([None, *written], dtype=str), None)
    np.testing.assert_equal(as_numbers(parsed, "time"), [np.nan, *days])


@pytest.mark.parametrize(
    "written",
    [["May", "June"], ["1d", "2d"], ["18-24", "25-34"], ["P1", "P2"], ["2000-2999", "3000-3999"]],
)
def test_other_text_is_left_alone(written):
    assert times(pd.Series(written), None) is None


def test_a_century_in_doubt_is_refused():
    with pytest.raises(InputError, match="century of dates such as 14/02/55"):
        times(pd.Series(["14/02/55", "20/03/85"]), None)
    assert list(times(pd.Series(["14/02/95", "20/03/24"]), None).dt.year) == [1995, 2024]


@given(
    st.lists(st.dates(dt.date(1000, 1, 1)), min_size=1, max_size=5),
    st.sampled_from(["{:%d %B} {:04}", "{:%d.%m}.{:04}"]),
)
def test_any_date_comes_back(dates, spelled):
    parsed = times(pd.Series([spelled.format(date, date.year) for date in dates]), True)
    assert list(as_numbers(parsed, "date")) == [(date - dt.date(1970, 1, 1)).days for date in dates]
