import numpy as np
import pytest
from lightgbm import LGBMRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_predict

from catebench.core.registry import defaults, registry
from catebench.evaluation.cell import Cell
from helpers import small

SIMULATED = [
    name
    for name in registry().entries["design"]
    if "n_validation" in defaults(registry().load("design", name))
    and not registry().load("design", name).uses_data
]


def draw_of(name, **settings):
    return Cell(None, registry().build("design", name, **settings), small("zero")).draw(0)


def residual(x, values):
    model = LGBMRegressor(n_estimators=60, learning_rate=0.2, max_bin=31, n_jobs=1, verbose=-1)
    return values - cross_val_predict(model, x, values, cv=2)


@pytest.mark.parametrize("name", SIMULATED)
def test_the_treatment_does_nothing_once_the_truth_is_taken_out(name):
    """A truth that is off by a tenth, in level or in spread, leaves an effect behind."""
    quiet = {"strength": 3.0} if name == "panel" else {"noise": 0.1}
    draw = draw_of(name, n_validation=20_000, **quiet)
    sample, truth = draw.judged, draw.truth
    x, d = sample.x, residual(sample.x, sample.treatment)
    terms = np.column_stack([d, d * (truth - truth.mean())])
    left = residual(x, sample.outcome - sample.treatment * truth)
    assert np.abs(np.linalg.lstsq(terms, left)[0]).max() < 0.06


def test_ihdp_has_hills_surfaces_and_an_effect_of_4_on_the_treated():
    draw = draw_of("ihdp", noise=0.0, test_share=0.0)
    sample = draw.sample
    untreated = sample.outcome - sample.treatment * draw.truth
    exponential, linear = (
        LinearRegression().fit(sample.x, y) for y in (np.log(untreated), untreated + draw.truth)
    )
    np.testing.assert_allclose(np.exp(exponential.predict(sample.x)), untreated)
    np.testing.assert_allclose(linear.predict(sample.x), untreated + draw.truth)
    np.testing.assert_allclose(exponential.coef_, linear.coef_, atol=1e-9)
    assert draw.truth[sample.treatment == 1].mean() == pytest.approx(4)
