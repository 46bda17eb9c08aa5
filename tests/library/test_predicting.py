import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import catebench
from helpers import FAST, from_file, quickly, run, trial

LABELS = {"city": {1: "Bern", 2: "Chur", 3: "Sion"}}


def towns(n, seed=0):
    frame = trial(n, seed).assign(city=lambda f: 1 + np.digitize(f["c"], [-0.5, 0.5]))
    return frame.assign(y=frame["y"] + 3 * frame["d"] * (frame["city"] == 3))


def test_the_command_refits_the_run_and_reads_new_rows_as_the_study_was_read(folder, capsys):
    towns(900).to_stata("study.dta", value_labels=LABELS, write_index=False)
    new = pd.DataFrame({"CITY": [1, 3, 3], "a": [-1.0, 1.0, -99.0], "b": [0.0, 0.0, 50.0]})
    new.to_stata("new.dta", value_labels={"CITY": LABELS["city"]}, write_index=False)
    keys = ["data.missing=[-99]", "analyses=[policy]", "analysis.policy.cost=3.5", "splits=1"]
    assert run(*from_file("study.dta", "[a,b,city]"), *FAST, *keys) == 0
    assert run("predict", "results/study", "new.dta") == 0
    table = pd.read_csv(next(folder.glob("results/study/*/effects-new.csv")))
    assert (table["lower"][:2] < [1, 6]).all()
    assert (table["upper"][:2] > [1, 6]).all()
    assert list(table["treat"][:2]) == list(table["treat_by_tree"][:2]) == [0, 1]
    assert table["note"][2] == "a is missing; b is outside the study's range"

    assert run("predict", "results/study", "new.dta", "--out", "study.dta") == 2
    towns(900, seed=1).to_stata("study.dta", value_labels=LABELS, write_index=False)
    assert run("predict", "results/study", "new.dta") == 2
    assert "not those of the run" in capsys.readouterr().err


def test_a_saved_run_predicts_what_its_model_did(folder):
    frame, new = trial(300), trial(20, seed=1).clip(-1, 1)
    result = quickly(frame, better="lower", title="a ${b}")
    result.save("out")
    with pytest.raises(catebench.InputError, match="data frame"):
        catebench.predict("out", new)
    table = catebench.predict("out", new, data=frame)
    pd.testing.assert_frame_equal(table, result.predict(new))
    np.testing.assert_array_equal(table["cate"], result.model.predict(new))
    assert "lower" not in table  # A forest's errors leave out its bias.
    assert not table["treat"].any()


@pytest.mark.parametrize(
    ("new", "words"),
    [({"a": [0.0]}, "lack the covariates city"), ({"a": [0.0], "city": [2]}, "No value of 'city'")],
)
def test_rows_that_do_not_fit_are_refused(new, words):
    frame = towns(300).assign(city=lambda f: f["city"].map(LABELS["city"]))
    with pytest.raises(catebench.InputError, match=words):
        quickly(frame, covariates=["a", "city"]).predict(pd.DataFrame(new))


def test_a_run_that_cannot_be_fitted_again_says_why():
    fixtures = Path(__file__).parents[1] / "fixtures"
    (record,) = fixtures.glob("format_1_observed/out/*/run.json")
    assert json.loads(record.read_text())["format_version"] == 1
    for place, words in [(record.parent, "older catebench"), (fixtures, "holds no run")]:
        with pytest.raises(catebench.InputError, match=words):
            catebench.predict(place, trial(5))
