from pathlib import Path

import numpy as np
import pytest

from catebench import InputError, read
from catebench.data.columns import as_numbers
from catebench.files.layout import Layout
from catebench.files.reading import open_file

FIXTURES = Path(__file__).parents[2] / "fixtures" / "files"  # classes.R there shows the values


@pytest.mark.parametrize("name", ["synthetic.rds", "synthetic.RData"])
def test_r_data(name, load):
    sample = load(FIXTURES / name)
    np.testing.assert_allclose(sample.outcome, np.sin(np.arange(1, 41)).round(2))
    assert list(sample.treatment[:2]) == [0, 1] and list(sample.x.isna().sum()) == [0, 8, 1]


@pytest.mark.parametrize(
    ("name", "expected"),
    {
        "big": [-5, 3e9, np.nan, 0],
        "income": [10, np.nan, np.nan, 20],
        "flag": [1, 0, np.nan, 1],
        "day": [1, 2_932_896, np.nan, -171_664],
        "moment": [1.5, 2.5, np.nan, 1.5],
        "wait": [7, 14, np.nan, 28],
        "clock": [0.25, 0.5, np.nan, 0.75],
        "scaled": [0, 0.5, 1, 1.5],
    }.items(),
)
def test_classes_of_numbers(name, expected):
    np.testing.assert_equal(
        as_numbers(read(FIXTURES / "classes.rds", covariates=name)[name], name)[:4], expected
    )


def test_labels_factors_text_and_long_ids(load):
    path, names = FIXTURES / "classes.rds", ["mood", "race", "grade", "town"]
    with pytest.raises(InputError, match="'race' holds codes labelled like 'refused'"):
        load(path, covariates=names)
    sample = load(path, covariates=names, missing={"race": "Refused"}, cluster="id")
    assert [covariate.levels for covariate in sample.schema.covariates] == [
        ("low", "middle", "high"),
        ("white", "black", "other"),
        ("poor", "fair", "good"),
        ("Zürich", "北京"),
    ]
    assert list(sample.x.isna().sum()) == [10] * 4 and sample.n_clusters == 20
    assert open_file(path, Layout()).read(["mood"], []).variable_labels == {"mood": "Mood"}


@pytest.mark.parametrize("name", ["pairs", "nested", "inner"])
def test_a_column_with_several_values_a_row_is_refused_by_name(load, name):
    with pytest.raises(InputError, match=f"'{name}' is a list, a matrix"):
        load(FIXTURES / "classes.rds", covariates=name)


def test_a_workspace_with_a_model_a_function_and_two_tables(load):
    path = FIXTURES / "workspace.RData"
    assert list(load(path, covariates="all").x["x"]) == list(range(1, 41))
    assert list(read(path, sheet="lookup")["code"]) == [1, 2]
    with pytest.raises(InputError, match=r"several tables \(lookup, trial\)"):
        read(path)
