import numpy as np
import pytest

from catebench import HeldOut, plugin
from helpers import analyse, study_of, trial


@pytest.mark.parametrize("shrinkage", [0.4, 1.8])
def test_the_correction_undoes_a_wrong_spread_and_level(shrinkage):
    frame = trial(6000).assign(tau=lambda f: 2 + f["a"])
    study = study_of(
        frame.assign(y=frame["b"] + frame["d"] * frame["tau"] + frame["c"]), propensity=0.5
    )
    sample = study.sample.refitted(learner=plugin("nuisance", "forest", n_trees=50))
    effects = 5 + shrinkage * frame["a"].to_numpy()
    counts = np.random.default_rng(0).poisson(1, (5, 6000))
    draws = [HeldOut(study, sample.reweighted(c), effects[c > 0]) for c in counts]
    held_out = HeldOut(study, sample, effects, bootstrap=draws)
    table = plugin("analysis", "sorted_effects").run(held_out).tables["sorted_effects"]
    truth = frame["tau"].quantile(table["percentile"] / 100)
    assert list(table["estimate"]) == pytest.approx(list(truth), abs=0.15)


def test_the_papers_correction_keeps_the_level():
    paper = plugin("analysis", "sorted_effects", correction="bootstrap")
    result = analyse(study_of(trial(500)), [paper], bootstrap=20, refit_trees=10)
    table = result.findings.tables["sorted_effects"]
    assert table["estimate"].mean() == pytest.approx(table["uncorrected"].mean(), abs=0.01)
    assert not np.allclose(table["estimate"], table["uncorrected"], atol=0.01)
