import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import catebench
from catebench.contracts.regressor import Regressor
from catebench.core.registry import registry
from catebench.fitting.regressors import cross_fit
from catebench_plugins.regressors import cross_products
from catebench_plugins.regressors.bases import BellKernel
from catebench_plugins.regressors.columns import Training
from catebench_plugins.regressors.pursuit_kernels import LINE, binned, screen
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


def held_out_error(regressor, x, signal, noise):
    count, rng = len(x), np.random.default_rng(1)
    target, rows = signal + noise * rng.standard_normal(count), np.arange(count)
    problem = catebench.Problem(x, target, np.ones(count), rows, rows % 5, seed=0)
    return np.mean((cross_fit(regressor, problem).held_out(x, problem.fold) - signal) ** 2)


def test_pursuit_finds_a_few_products_that_boosting_only_approaches():
    x = np.random.default_rng(0).integers(-5, 6, (1500, 12)) / 3
    signal = x[:, 0] * (1 + x[:, 1]) + 2 * (x[:, 2] > 0.5) * (x[:, 3] > 0) + np.maximum(x[:, 4], 0)
    assert held_out_error("pursuit", x, signal, 0.3) < 0.005
    assert 0.005 < held_out_error("boosted", x, signal, 0.3) < 0.2 * signal.var()


@pytest.mark.parametrize("regressor", ["smooth", "boosted", "blend"])
def test_in_noise_they_find_next_to_nothing(regressor):
    x = np.random.default_rng(0).standard_normal((800, 100))
    assert held_out_error(regressor, x, np.zeros(800), 1) < 0.02


def test_smooth_gives_the_same_fit_from_a_few_rows_at_a_time(monkeypatch):
    x = np.random.default_rng(0).standard_normal((900, 3))
    whole = held_out_error("smooth", x, np.sin(2 * x[:, 0]), 0.5)
    monkeypatch.setattr(cross_products, "ROWS_AT_ONCE", 300)
    assert held_out_error("smooth", x, np.sin(2 * x[:, 0]), 0.5) == pytest.approx(whole, rel=0.15)
    assert whole < 0.04


def test_pursuit_screens_rare_and_common_dummies_as_least_squares_would():
    rng, rows = np.random.default_rng(0), np.arange(500)
    x = 1.0 * (rng.random((500, 4)) < [0.05, 0.5, 0.9, 0.3])
    problem = catebench.Problem(x, rng.normal(size=500), rng.uniform(1, 3, 500), rows, rows % 5, 0)
    data = Training.of(problem, 0, most=4, reach=6)
    parent = rng.normal(size=400).clip(min=0)
    gains = screen(binned(data)[0], parent, data.target, data.weight)[0]

    def left(*columns):
        root = np.sqrt(data.weight)
        return np.linalg.lstsq((np.array(columns) * root).T, data.target * root)[1][0]

    expected = [left(parent) - left(parent, parent * dummy) for dummy in data.x]
    np.testing.assert_allclose(gains[:, LINE], expected)


def test_the_kernels_columns_multiply_to_the_gaussian_kernel():
    x = np.random.default_rng(0).uniform(-1.7, 1.7, (2, 300))
    columns = BellKernel.on(x, np.arange(2), np.random.default_rng(1))(x)[0]
    gaussian = rbf_kernel(x.T, gamma=1 / 3)
    assert np.quantile(np.abs(columns.T @ columns - gaussian), 0.95) < 0.02  # but in the corners
