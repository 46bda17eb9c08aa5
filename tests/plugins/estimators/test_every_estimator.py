import numpy as np
import pytest

import catebench
from catebench.core.randomness import generator
from helpers import ESTIMATORS, sample_of, small, trial


def marked(names):
    slow = {"econml": pytest.mark.slow, "stacked": pytest.mark.slow}
    return [pytest.param(name, marks=slow.get(name, ())) for name in names]


def error(model, frame):
    return np.mean((model.predict_held_out() - frame["tau"]) ** 2)


@pytest.mark.parametrize("name", marked(ESTIMATORS))
def test_every_estimator_passes_the_checks(name):
    # econml's own choice among models would take half a minute.
    linear = {"options": {"model_y": "LinearRegression", "model_t": "LogisticRegression"}}
    estimator = small(name, **linear) if name == "econml" else small(name)
    statuses = {outcome.status for outcome in catebench.check_estimator(estimator)}
    assert statuses == ({"passed", "skipped"} if name == "zero" else {"passed"})


@pytest.mark.parametrize(
    "name", marked(n for n in ESTIMATORS if n not in ("zero", "constant", "local_constant"))
)
def test_held_out_predictions_find_a_step(name):
    frame = trial(1000)
    assert error(small(name).fit(sample_of(frame)), frame) < 0.75  # A constant has 1.


@pytest.mark.parametrize("name", ["x_learner", "t_learner", "stacked", "causal_forest", "econml"])
def test_controls_outside_the_covariate_set_are_adjusted_for(name):
    frame = trial(2000)
    frame["d"] = (generator(0).random(2000) < 1 / (1 + np.exp(-frame["b"]))).astype(int)
    frame["y"] = 2 * frame["b"] + frame["d"] * frame["tau"] + frame["c"]
    model = small(name).fit(sample_of(frame, ["a"], controls=["b"]))
    assert model.predict(frame[["a"]]).mean() == pytest.approx(2, abs=0.35)  # Unadjusted: 3.7.
