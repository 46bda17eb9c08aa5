import numpy as np
import pytest
from scipy import stats

from catebench.fitting.forest_learner import ForestLearner
from helpers import analyse, study_of, trial


def test_a_constant_has_no_ranking_and_identical_estimators_score_the_same():
    study = study_of(trial())
    for name in ("constant", "local_constant", "zero"):
        metrics = analyse(study, ["heterogeneity"], name).findings.metrics
        assert metrics["autoc"] == metrics["qini"] == 0 and "calibration_p" not in metrics
    assert analyse(study, ["heterogeneity"]).findings.metrics["calibration_p"] < 1e-6


def findings(frame, estimator="causal_forest", seed=0, **roles):
    study, learner = study_of(frame, **{"propensity": 0.5} | roles), ForestLearner(40)
    return analyse(study, ["heterogeneity"], estimator, learner=learner, seed=seed).findings


@pytest.mark.parametrize("design", ["observed", "empirical"])
def test_every_printed_error_gives_its_interval(design):
    tables = analyse(study_of(trial(2000)), ["heterogeneity"], design=design).findings.tables
    for name in ("group_effects", "group_tests", "toc", "calibration", "projection"):
        table = tables[name].query("se > 0")
        margins = table["se"] * stats.t.ppf(0.975, table["df"])
        assert len(table) > 1 and np.allclose(table["upper"] - table["estimate"], margins)


def test_the_groups_have_the_true_effects():
    tables = findings(trial(3000)).tables
    assert list(tables["group_effects"]["estimate"]) == pytest.approx([1, 1, 3, 3], abs=0.3)
    tests = tables["group_tests"].set_index("test")
    # Half gain 1 more than the average: the TOC is 1 up to a half, and (1 - q) / q beyond.
    assert list(tests["estimate"][:3]) == pytest.approx([2, np.log(2), 0.25], rel=0.15)
    assert (tests["p"] < 1e-6).all()


@pytest.mark.slow
def test_rows_that_share_their_covariates_raise_no_false_alarm():
    """Groups cut from out-of-bag predictions cover three times in four here."""
    covered, alarms = [], []
    for seed in range(60):
        frame = trial(900, seed)
        counts = np.random.default_rng([seed, 1]).negative_binomial(2, 0.2, 900)
        found = findings(frame.assign(y=counts, **{k: frame[k] > 0.4 for k in "abc"}), seed=seed)
        covered += list(found.tables["group_effects"]["p"] > 0.05)
        alarms += [found.metrics[f"{k}_p"] < 0.05 for k in ("heterogeneity", "top_less_bottom")]
    assert np.mean(covered) > 0.92 and np.mean(alarms) < 0.08


def test_precision_weights_find_a_slope_under_skewed_noise():
    def p_value(seed):
        frame = trial(1500, seed)
        noise = np.random.default_rng([seed, 1]).lognormal(frame["a"])
        outcome = noise + 0.3 * frame["d"] * frame["a"]
        return findings(frame.assign(y=outcome), "constant").metrics["heterogeneity_p"]

    assert np.mean([p_value(seed) < 0.05 for seed in range(12)]) > 0.6


def test_the_headline_test_sees_declared_strata_and_many_small_levels():
    frame = trial(2000).assign(town=np.arange(2000) % 200)
    band = frame.assign(y=frame["c"] + 0.6 * frame["d"] * frame["a"].between(0.2, 0.6))
    assert findings(band, "constant", covariates="a").metrics["heterogeneity_p"] > 0.01
    for declared in ({"strata": {"a": [0.2, 0.6]}}, {"subgroups": {"band": "a > 0.2 and a < 0.6"}}):
        assert (
            findings(band, "constant", covariates="a", **declared).metrics["heterogeneity_p"] < 0.01
        )
    towns = frame.assign(
        y=frame["c"] + 2 * frame["d"] * (frame["town"] % 2), a=frame["town"].map("t{}".format)
    )
    assert findings(towns, "constant", covariates=["a", "b"]).metrics["heterogeneity_p"] < 1e-4


def test_a_subgroup_that_the_treatment_made_is_no_evidence():
    frame = trial(2000).assign(y=lambda f: f["c"] + f["d"], high=lambda f: 1 * (f["y"] > 0))
    subgroups = {"by the outcome": "y > 0", "by its copy": "high == 1"}
    table = findings(frame, "constant", covariates="a", subgroups=subgroups).tables["heterogeneity"]
    assert "declared strata and subgroups" not in set(table["evidence"])


def test_the_projection_pools_rare_levels_and_keeps_a_timestamp():
    frame = trial(1000).assign(a=lambda f: 1.7e9 + 1000 * f["a"])
    frame["c"] = [f"town {row}" if row < 40 else "xy"[row % 2] for row in range(1000)]
    table = findings(frame, "constant").tables["projection"].set_index("term")
    assert list(table.index) == ["(intercept)", "a", "b", "c=x", "c=(other)"]
    assert 1000 * table.at["a", "estimate"] == pytest.approx(np.sqrt(2 / np.pi), abs=0.15)


def test_with_few_clusters_the_projection_takes_the_leading_covariates_and_says_so():
    frame = trial(600).assign(id=np.arange(600) % 12)
    found = findings(frame, "constant", cluster="id")
    assert list(found.tables["projection"]["term"]) == ["(intercept)", "a", "b"]
    assert "predict the outcome better): c." in found.captions["projection"]


def test_a_constant_effect_without_noise_is_no_heterogeneity():
    assert findings(trial(400).assign(y=lambda f: 2.0 * f["d"])).metrics["heterogeneity_p"] == 1
