import numpy as np
import pytest
import statsmodels.api as sm

import catebench
from helpers import quickly, trial


@pytest.mark.parametrize("shape", [np.square, lambda a: np.sin(3 * a)])
def test_the_band_holds_a_bent_curve_and_is_wider_than_a_pointwise_one(shape):
    frame = trial(3000)
    frame["y"] = frame["b"] + frame["d"] * shape(frame["a"]) + frame["c"]
    table = quickly(frame, ["curves"], curves=["a"]).tables["curves"]
    assert shape(table["value"]).between(table["lower"], table["upper"]).all()
    assert ((table["upper"] - table["estimate"]) / table["se"]).between(2.4, 3.1).all()
    assert ((table["p"] < 0.05) == (table["lower"] * table["upper"] > 0)).all()


def test_without_knots_it_is_a_parabola_through_the_scores():
    frame = trial(500).assign(a=lambda f: f["a"].mask(f["c"] > 1.2))
    result = quickly(frame, [catebench.plugin("analysis", "curves", knots=0)], curves="a")
    table = result.tables["curves"]
    inner = frame["a"].between(*np.nanquantile(frame["a"], [0.02, 0.98], method="inverted_cdf"))
    parabola = sm.OLS(result.predictions["dr_score"][inner], np.vander(frame["a"][inner], 3))
    expected = parabola.fit(cov_type="HC2").get_prediction(np.vander(table["value"], 3))
    np.testing.assert_allclose(table["estimate"], expected.predicted_mean)
    np.testing.assert_allclose(table["se"], expected.se_mean)


def test_by_default_it_takes_the_numbers_that_predict_the_outcome():
    frame = trial(500).assign(c=lambda f: 1.0 * (f["c"] > 0))
    assert list(quickly(frame, ["curves"]).tables["curves"]["covariate"].unique()) == ["b", "a"]


@pytest.mark.parametrize(("name", "words"), [("c", "is a category"), ("tau", "Unknown covariate")])
def test_what_cannot_have_a_curve_is_refused(name, words):
    with pytest.raises(catebench.InputError, match=words):
        quickly(trial(200).assign(c=["u", "v"] * 100), curves=[name])
