import numpy as np
import pytest

from catebench.core.randomness import generator
from helpers import analyse, study_of, trial


def test_quantile_effects_are_right_under_selection():
    frame = trial(8000).assign(e=lambda f: 1 / (1 + np.exp(-f["c"] / 2)))
    frame["d"] = 1 * (generator(0).random(8000) < frame["e"])
    study = study_of(
        frame.assign(y=frame["c"] * (1 + frame["d"])), covariates=["a"], propensity="e"
    )
    findings = analyse(study, ["quantile_effects"], "zero", bootstrap=20, refit=False).findings
    table = findings.tables["quantile_effects"].set_index("percentile").loc[[16, 50, 84]]
    assert list(table["estimate"]) == pytest.approx([-1, 0, 1], abs=0.12)
    assert (table["upper"] - table["lower"]).between(0.1, 0.6).all()
