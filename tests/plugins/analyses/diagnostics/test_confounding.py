import numpy as np
import pytest
from scipy.special import expit

import catebench
from helpers import quickly, trial


def confounded(n=4000):
    frame, rng = trial(n), np.random.default_rng(1)
    frame["d"] = 1 * (rng.random(n) < expit(0.7 * frame["a"] + 0.7 * frame["b"]))
    return frame.assign(y=frame["a"] + frame["b"] + frame["d"] + rng.standard_normal(n))


def test_the_robustness_value_follows_its_formula_and_brings_the_bound_to_zero():
    frame = confounded(1500)
    result = quickly(frame, ["sensitivity"], estimator="constant", subgroups={"high": "c > 0"})
    sample, value = result.model.sample_, result.metrics["robustness_value"]
    d, e = sample.treatment, sample.propensity
    sigma_2 = np.mean((sample.outcome - np.where(d, sample.outcome_1, sample.outcome_0)) ** 2)
    nu_2 = np.mean(2 * (1 / e + 1 / (1 - e)) - (d / e - (1 - d) / (1 - e)) ** 2)
    f = result.metrics["ate"] / np.sqrt(sigma_2 * nu_2)
    assert value == pytest.approx((np.sqrt(f**4 + 4 * f**2) - f**2) / 2)
    assert list(result.tables["sensitivity"]["group"]) == ["everyone", "high"]

    for share, end in [
        (value, "low_bound"),
        (result.metrics["robustness_to_significance"], "bounds_lower"),
    ]:
        settings = {"outcome_share": share, "treatment_share": share, "benchmarks": []}
        again = quickly(
            frame, [catebench.plugin("analysis", "sensitivity", **settings)], estimator="constant"
        )
        assert again.tables["sensitivity"][end][0] == pytest.approx(0, abs=1e-4)


def test_a_confounder_as_strong_as_its_observed_twin_lies_within_the_bounds():
    options = {"covariates": ["a", "c"], "estimator": "constant", "nuisance": "blend"}
    result = quickly(confounded(), ["sensitivity"], **options)
    table = result.tables["sensitivity_benchmarks"].set_index("covariate")
    assert result.metrics["ate_lower"] > 1.4
    assert table.loc["a", "low_bound"] < 1.1
    assert table.loc["c", "low_bound"] == pytest.approx(result.metrics["ate"], abs=0.05)
