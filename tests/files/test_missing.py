import datetime as dt

import numpy as np
import pandas as pd
import pytest

from catebench import read
from catebench.data.columns import as_numbers


def test_missing_codes(frame, tmp_path, load):
    frame.assign(c=[-3, -1, *range(58)]).to_csv(path := tmp_path / "f.csv", index=False)
    assert load(path, missing=[-3]).x["c"].isna().sum() == 1
    sample = load(path, missing={"c": "negative"})
    assert list(sample.x.isna().sum()) == [7, 0, 2]


@pytest.mark.parametrize("kind", [object, str, "category", "Int64", "Float64", "Sparse[float]"])
def test_codes_apply_however_numbers_are_stored(kind):
    found = read(pd.DataFrame({"x": [-4, 99, 3]}).astype(kind), missing=["negative", "99"])
    np.testing.assert_equal(as_numbers(found["x"], "x"), [np.nan, np.nan, 3])


def test_words_and_dates_as_codes():
    frame = pd.DataFrame(
        {"test": ["negative", "REFUSED"], "end": [dt.date(2020, 1, 1), dt.date.max]}
    )
    found = read(frame, missing=("negative", "refused", "9999-12-31"))
    assert found.isna().to_dict("list") == {"test": [False, True], "end": [False, True]}
