import numpy as np
import pytest
from econml.metalearners import TLearner
from sklearn.linear_model import LinearRegression

import catebench
from helpers import sample_of, small, trial


def test_the_adapter_takes_any_econml_estimator_or_says_why_not():
    frame = trial(400).assign(w=lambda f: 1 + f["c"].abs())
    model = small("econml", model=TLearner(models=LinearRegression()))
    direct = TLearner(models=LinearRegression()).fit(
        frame["y"], frame["d"], X=frame[["a", "b", "c"]]
    )
    expected = direct.effect(frame[["a", "b", "c"]])
    np.testing.assert_allclose(model.fit(sample_of(frame)).predict(frame), expected)
    with pytest.raises(catebench.Unsupported, match="takes no weights"):
        model.fit(sample_of(frame, weight="w"))
    with pytest.raises(catebench.InputError, match="Name one of econml's"):
        small("econml", model="utilities.os").fit(sample_of(frame))


@pytest.mark.filterwarnings("error:Co-variance matrix")
def test_linear_dml_has_standard_errors_with_a_category():
    frame = trial().assign(c=np.resize(["x", "y", "z"], 600))
    assert 0.1 < small("econml_linear").fit(sample_of(frame)).predict_std(frame).mean() < 0.3


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("metalearners.SLearner", None),
        ("metalearners.TLearner", {"models": "GradientBoostingRegressor"}),
        ("metalearners.XLearner", None),
        ("dml.NonParamDML", None),
    ],
)
def test_the_learners_that_require_models_run_by_name(model, options):
    frame = trial(800, noise=0.3)
    fitted = catebench.estimator("econml", model=model, options=options).fit(sample_of(frame))
    assert np.mean((fitted.predict(frame) - frame["tau"]) ** 2) < 0.5
