import pandas as pd
import polars as pl
import pytest

from catebench import InputError, read
from catebench.files.loading import load_study
from catebench_plugins.datasets.file import file


def test_a_path_a_frame_and_the_read_frame_give_the_commands_sample(frame, tmp_path):
    frame = frame.assign(
        c=frame["c"].mask(frame.index < 5, -9), b=frame["b"].mask(frame.index == 7, "GENÈVE")
    )
    frame.to_csv(path := tmp_path / "f.csv", index=False)
    keys = {"outcome": "y", "treatment": "d", "covariates": "all", "missing": {"c": [-9]}}
    expected = file(str(path), **keys).sample
    with pytest.warns(UserWarning, match="In 'b', 'GENÈVE' is read as 'Genève'"):
        cleaned = read(path, missing=[-9])
    assert cleaned["b"].nunique() == 3 and cleaned["c"].isna().sum() == 5
    for source in (
        path,
        frame[::-1][::-1].set_axis(list("xy" * 30)),
        pl.from_pandas(frame),
        cleaned,
    ):
        sample = load_study(source, **keys).sample
        pd.testing.assert_frame_equal(sample.x, expected.x, check_exact=True)
        assert list(sample.outcome) == list(expected.outcome)


def test_the_columns_in_use_are_those_that_any_key_names():
    names = ["y", "d", "x1", "x2", "unused", "w", "id", "site", "extra", "town", "p", "q", "line"]
    found = read(
        pd.DataFrame(1, index=[0], columns=names),
        outcome="Y",
        treatment="d",
        covariates="x*",
        weight="w",
        cluster="id",
        blocks="site",
        sets={"more": ["extra"]},
        subgroups={"some": "town == 'Bern' and p < q and y > 0"},
        lines={"poverty": "line", "zero": 0},
        missing={"unused": -9},
    )
    assert list(found) == [name for name in names if name != "unused"]


def test_a_doubt_about_a_column_without_a_role_is_a_warning():
    frame = pd.DataFrame({"day": ["01/02/2020"], "tags": [[1]], "id": [10**20 + 1]})
    with pytest.warns(UserWarning) as caught:
        assert read(frame).to_dict("list") == {"day": ["01/02/2020"], "id": [str(10**20 + 1)]}
    assert ["'tags'" in str(caught[0].message), "dayfirst" in str(caught[1].message)] == [True] * 2
    with pytest.raises(InputError, match="dayfirst"):
        read(frame, covariates="day")


def test_mistaken_keys(frame):
    with pytest.raises(InputError, match="Did you mean 'cluster'"):
        read(frame, clustre="b")
    with pytest.raises(InputError, match="treatment is required"):
        load_study(frame, outcome="y", covariates="all")
