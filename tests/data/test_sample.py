import numpy as np
import pandas as pd
import pytest

from catebench import InputError, Sample
from catebench.data.sample import RowsLeftOut
from catebench.fitting.forest_learner import ForestLearner
from helpers import sample_of, study_of, trial


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"covariates": ["a", "incom"]}, "Did you mean 'income'"),
        ({"d": 1}, {}, "'d' has only the value 1"),
        ({"d": np.arange(100) % 3}, {}, "'d' has 3 values.*with treated and control"),
        ({"d": 1 + np.arange(100) % 2}, {}, "with treated and control"),
        ({"y": np.inf}, {}, "outcome 'y' is infinite"),
        ({"y": "high"}, {}, "'y' must be numeric"),
        ({"w": -1.0}, {"weight": "w"}, "weight 'w' is negative"),
        ({"w": [np.nan, 1] * 50}, {"weight": "w"}, "weight 'w' is missing in 50"),
        ({"id": np.arange(100) % 4}, {"cluster": "id"}, "Too few clusters in 'id': 4"),
        ({"id": None}, {"cluster": "id"}, "cluster 'id' is missing"),
        ({"a": lambda f: 1 - f["d"]}, {}, "'a' is a copy of the treatment"),
        ({"a": lambda f: f["d"].map({0: "x", 1: "z"})}, {}, "'a' is a copy of the treatment"),
        ({"a": lambda f: f["y"] / 1000}, {}, "'a' is a copy of the outcome"),
        ({}, {"covariates": ["a", "y"]}, "'y' is the outcome"),
        ({"a": [*map(str, range(99)), "refused"]}, {}, "looks numeric, but holds 'refused'"),
        ({"a": [f"{i},5" for i in range(100)]}, {}, "looks numeric"),
        ({"a": [f"2020-01-{1 + i % 28:02}" for i in range(100)]}, {}, "looks like dates"),
        ({}, {"propensity": 1.0}, "strictly between 0 and 1"),
    ],
)
def test_bad_input_is_named(change, options, message):
    with pytest.raises(InputError, match=message):
        sample_of(trial(100).assign(income=1.0, **change), **options)


def test_duplicate_names_are_refused_only_where_used():
    frame = trial(100).assign(e=1, f=2).rename(columns={"f": "e"})
    assert len(sample_of(frame)) == 100
    with pytest.raises(InputError, match="2 columns are named 'e'"):
        sample_of(frame, ["all"])


def test_limits_are_refused():
    with pytest.raises(InputError, match="1,200 levels"):
        sample_of(trial(1200).assign(a=[f"name {i}" for i in range(1200)]))
    wide = trial(20).join(pd.DataFrame(np.zeros((20, 5001))))
    with pytest.raises(InputError, match="the limit is 5,000"):
        sample_of(wide, ["all"])


def test_rows_left_out_are_counted():
    frame = trial(100).assign(w=1.0)
    frame.loc[[1, 2], "y"], frame.loc[3, "d"], frame.loc[4, "w"] = np.nan, np.nan, 0
    with pytest.warns(RowsLeftOut, match="1 without a treatment, 2 without an outcome, 1 of zero"):
        sample = sample_of(frame, weight="w")
    assert list(sample.rows[:2]) == [0, 5]


@pytest.mark.parametrize(
    "arms", [(False, True), ("no", "Yes "), ("0", "1.0"), ("control", "Treated")]
)
def test_plain_codings_of_the_treatment(arms):
    frame = trial(100)
    sample = sample_of(frame.assign(d=frame["d"].map(dict(enumerate(arms)))))
    np.testing.assert_array_equal(sample.treatment, frame["d"])


def test_two_of_three_arms():
    with pytest.warns(RowsLeftOut, match="30 in another arm"):
        sample = sample_of(trial(90).assign(d=["a", "b", "c"] * 30), treated="c", control="a")
    assert list(sample.treatment[:2]) == [0, 1]


def test_numbers_stored_as_text_are_numbers():
    frame = trial(100)
    np.testing.assert_allclose(sample_of(frame.assign(a=frame["a"].astype(str))).x["a"], frame["a"])


def test_a_sample_cannot_be_changed_and_owns_its_data():
    frame = trial(100)
    sample, before = sample_of(frame), frame.copy()
    frame.loc[0, ["y", "a"]] = 99.0
    x = sample.x
    x.loc[0, "a"] = 99.0
    assert (sample.outcome[0], sample.x.at[0, "a"]) == (before.at[0, "y"], before.at[0, "a"])
    with pytest.raises(ValueError, match="read-only"):
        sample.dr_score[0] = 0


def test_all_never_includes_the_truth():
    assert study_of(trial(100), covariates="all", truth="tau").sample.schema.names == [
        "a",
        "b",
        "c",
    ]


def test_nuisances_are_lazy_and_shared():
    fitted = []

    class Counting(ForestLearner):
        def predict_held_out(self, sample, target, weight, seed):
            fitted.append(seed)
            return np.full(len(sample), np.average(target, weights=weight))

    sample = Sample.from_frame(trial(100), "y", "d", "a", ["b", "c"], nuisance=Counting())
    assert not fitted and list(sample.controls) == ["b", "c", "a"]
    part = sample.with_covariates(["b"]).subset(np.arange(50))
    np.testing.assert_array_equal(part.dr_score, sample.dr_score[:50])
    assert len(fitted) == 3
