import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import catebench
from catebench.contracts.regressor import Regressor
from catebench.core.registry import registry
from helpers import sample_of, small, trial


def error(model, frame):
    return np.mean((model.predict_held_out() - frame["tau"]) ** 2)


@pytest.mark.parametrize(
    "regressor", ["lasso", "smooth", "forest", "tree", "Ridge", LinearRegression()]
)
def test_regressors_by_name(regressor):
    frame = trial(1000)
    assert error(small("r_learner", regressor=regressor).fit(sample_of(frame)), frame) < 0.6


class LeastSquares(Regressor):
    def fit_fold(self, problem, held):
        return LinearRegression().fit(*problem.part(held))


def test_an_outside_regressor_is_found_through_its_hook(monkeypatch):
    @catebench.hookimpl
    def catebench_regressors():
        return {"least_squares": LeastSquares}

    monkeypatch.setitem(registry().entries, "regressor", dict(registry().entries["regressor"]))
    registry().add("outside", type("Plugin", (), {"catebench_regressors": catebench_regressors}))
    sample = sample_of(trial(300))
    found = small("dr_learner", regressor="least_squares").fit(sample).predict_held_out()
    folds = PredefinedSplit(sample.folds())
    expected = cross_val_predict(LinearRegression(), sample.x, sample.dr_score, cv=folds)
    np.testing.assert_allclose(found, expected)
