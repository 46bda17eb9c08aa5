import numpy as np
import pytest

from catebench.core.registry import registry
from catebench.fitting.forest_learner import ForestLearner
from catebench.inference.estimands import ESTIMANDS, leading_estimand
from helpers import sample_of, trial


def assigned(propensity):
    frame, rng = trial(4000), np.random.default_rng(1)
    frame["e"] = propensity(frame["a"].to_numpy())
    frame["d"] = 1 * (rng.random(4000) < frame["e"])
    return frame.assign(y=frame["a"] + frame["d"] * frame["tau"] + rng.normal(0, 0.3, 4000))


def test_each_estimand_averages_over_its_own_population():
    frame = assigned(lambda a: np.where(a > 0, 0.5, 0.1))
    sample, e = sample_of(frame), frame["e"]
    for name, weight in {"ate": None, "att": frame["d"], "ato": e * (1 - e)}.items():
        truth = np.average(frame["tau"], weights=weight)
        assert ESTIMANDS[name].score(sample).average().value == pytest.approx(truth, abs=0.06)


@pytest.mark.parametrize(
    ("propensity", "name"),
    [
        (lambda a: np.where(a > 0, 0.7, 0.3), "ate"),
        (lambda a: np.where(a > 0, 0.5, 0), "att"),
        (lambda a: np.select([a > 0.7, a < -0.7], [1, 0], 0.5), "ato"),
    ],
)
def test_the_leading_estimand_is_one_that_the_data_identify(propensity, name):
    assert leading_estimand(sample_of(assigned(propensity))) is ESTIMANDS[name]


def test_cps_leads_with_the_effect_on_the_treated_near_the_experiments():
    sample = registry().build("data", "cps").sample.refitted(learner=ForestLearner(100))
    found = leading_estimand(sample).score(sample).average()
    assert abs(found.value - 1794) < found.se < 900
