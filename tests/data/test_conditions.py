import numpy as np
import pandas as pd
import pytest

from catebench import InputError
from catebench.data.conditions import satisfied


def test_conditions_compare_and_run_nothing(tmp_path):
    frame = pd.DataFrame(
        {"net pay": [0, 5, 9, np.nan], "line": 6, "city": ["x and y", "z", "z", "z"]}
    )
    assert list(satisfied(frame, "net pay > 0 and net pay < line")) == [False, True, False, False]
    assert list(satisfied(frame, "city == 'x and y'")) == [True, False, False, False]
    assert list(satisfied(frame, "net pay != 5")) == [True, False, True, False]
    for code in [
        f"open('{tmp_path}/x', 'w')",
        f"line > open('{tmp_path}/x', 'w')",
        "line > 1 or line < 0",
    ]:
        with pytest.raises(InputError):
            satisfied(frame, code)
    assert not list(tmp_path.iterdir())


def test_conditions_see_levels_and_dates_as_the_covariates_do():
    days = pd.to_datetime(["2021-05-13", "2021-05-14", None], utc=True)
    frame = pd.DataFrame({"city": ["BASEL ", "Basel", "Bern"], "day": days})
    assert list(satisfied(frame, "city == 'basel'")) == [True, True, False]
    assert list(satisfied(frame, "day <= '2021-05-14'")) == [True, True, False]
