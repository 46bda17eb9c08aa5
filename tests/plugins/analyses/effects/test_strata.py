import pytest

from helpers import analyse, study_of, trial


def test_strata_have_matched_effects_or_a_reason():
    study = study_of(trial(2000), strata={"a": [0], "c": [2.9]}, propensity=0.5)
    tables = analyse(study, ["strata"], "constant").findings.tables
    assert list(tables["strata"]["estimate"][:2]) == pytest.approx([1, 3], abs=0.3)
    assert tables["strata"]["note"].iloc[-1].startswith("not estimable")
    assert list(tables["strata_tests"]["variable"]) == ["a"]
