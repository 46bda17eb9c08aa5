from dataclasses import replace

import numpy as np
import pytest

from catebench import HeldOut
from catebench.core.registry import registry
from helpers import analyse, study_of, trial


@pytest.fixture
def frame():
    """Four levels of untreated earnings around a line of 100, each with the predicted sign."""
    frame = trial(1024)
    frame["a"], frame["tau"] = np.resize([0, 30, 100, 300], 1024), np.resize([9, 6, -8, 0], 1024)
    noise = frame["c"] * (frame["a"] > 0)
    return frame.assign(y=frame["a"] + frame["d"] * frame["tau"] + noise, w=1 + frame["b"].abs())


def test_each_estimate_is_the_weighted_mean_effect_of_its_controls(frame):
    study = study_of(frame, propensity=0.5, skip_checks="all", weight="w", lines={"poverty": 100})
    held_out = HeldOut(study, study.sample, (frame["tau"] + frame["b"]).to_numpy())
    theory = registry().build("analysis", "theory")
    table = theory.run(held_out).tables["theory"]
    groups = frame[frame["d"] == 0].groupby("a")
    expected = [np.average(group["tau"] + group["b"], weights=group["w"]) for _, group in groups]
    assert list(table["estimate"]) == pytest.approx(expected)
    assert set(table["found"]) == {"no bootstrap"}

    table = theory.run(replace(held_out, study=replace(study, lines={}))).tables["theory"]
    assert list(table["estimate"].notna()) == [True, False, False, False]


def test_an_estimator_is_judged_by_its_own_curve(frame):
    study = study_of(
        frame, covariates=["a"], propensity=0.5, skip_checks="all", lines={"poverty": 100}
    )
    table = analyse(study, ["theory"], "constant", bootstrap=20).findings.tables["theory"]
    assert list(table["estimate"]) == pytest.approx([frame["tau"].mean()] * 4, abs=0.3)
    assert list(table["corrected"]) == pytest.approx([9, 6, -8, 0], abs=1)
    assert list(table["found"]) == ["positive"] * 4
    findings = analyse(study, ["theory"], "tree", bootstrap=20).findings
    assert list(findings.tables["theory"]["found"][:3]) == ["positive", "positive", "negative"]
    assert findings.presentations["theory"].verdict.startswith("Both")
