import numpy as np
import pytest
from statsmodels.stats.weightstats import DescrStatsW

from helpers import analyse, study_of, trial


def test_the_tables_agree_with_statsmodels():
    frame = trial(900).assign(city=np.resize(["north", "south", "south"], 900))
    frame = frame.assign(w=1 + frame["c"].abs(), b=frame["b"].mask(frame["c"] > 1))
    study = study_of(frame, covariates=["a", "b", "city"], weight="w", propensity=0.5)
    tables = analyse(study, ["descriptives"], "zero").findings.tables
    frame = frame.assign(north=1.0 * (frame["city"] == "north"), gap=1.0 * frame["b"].isna())
    for table, variable, column in [
        ("descriptives", "outcome: y", "y"),
        ("descriptives", "b", "b"),
        ("descriptives", "city=north", "north"),
        ("missing_values", "b", "gap"),
    ]:
        known = frame.dropna(subset=column)
        control, treated = (DescrStatsW(arm[column], arm["w"]) for _, arm in known.groupby("d"))
        difference = abs(treated.mean - control.mean) / np.sqrt((treated.var + control.var) / 2)
        expected = [treated.mean, treated.std, control.mean, control.std, 100 * difference]
        assert list(tables[table].set_index("variable").loc[variable]) == pytest.approx(expected)

    curves, treated = tables["outcome_distributions"], frame[frame["d"] == 1]
    exact = [np.average(treated["y"] <= point, weights=treated["w"]) for point in curves["outcome"]]
    assert list(curves["treated"]) == pytest.approx(exact, abs=0.02)
