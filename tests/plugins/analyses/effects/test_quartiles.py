import numpy as np
import pandas as pd
import pytest

from catebench import HeldOut
from catebench.core.registry import registry
from helpers import study_of, trial


def test_the_table_equals_a_groupby():
    frame = trial(800)
    study = study_of(frame, propensity=0.5, strata={"b": [0]})
    held_out = HeldOut(study, study.sample, frame["a"].to_numpy())
    table = registry().build("analysis", "quartiles").run(held_out).tables["quartiles"]
    frame = frame.assign(low=frame["b"] < 0, treated=frame["y"].where(frame["d"] == 1))
    groups = frame.groupby(pd.qcut(frame["a"], 4))
    expected = {
        "predicted effect": groups["a"].mean(),
        "propensity": [0.5] * 4,
        "outcome, everyone: mean": groups["y"].mean(),
        "outcome, everyone: variance": groups["y"].var(ddof=0),
        "outcome, treated: mean": groups["treated"].mean(),
        "outcome, treated: variance": groups["treated"].var(ddof=0),
        "share with b: < 0": groups["low"].mean(),
        "c": groups["c"].mean(),
    }
    for variable, values in expected.items():
        assert np.array(table.set_index("variable").loc[variable]) == pytest.approx(list(values))
