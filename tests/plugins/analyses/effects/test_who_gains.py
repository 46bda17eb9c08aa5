import numpy as np
import pytest

import catebench
from catebench.contracts.held_out import Split
from helpers import quickly, study_of, trial


def test_drivers_tell_the_modifier_from_its_proxy_and_see_a_pure_interaction():
    frame = trial(3000)
    frame["proxy"] = 0.8 * frame["a"] + 0.6 * np.random.default_rng(1).standard_normal(3000)
    frame["y"] += frame["d"] * frame["b"] * frame["c"]
    estimator = catebench.estimator("r_learner", regressor="smooth")
    result = quickly(frame, ["drivers"], covariates=["a", "b", "c", "proxy"], estimator=estimator)
    p = result.tables["drivers"].set_index("covariate")["p_holm"]
    assert p[["a", "b", "c"]].max() < 1e-4
    assert p.get("proxy", 1) > 0.05


def test_a_profile_has_the_error_of_a_tail_mean():
    """The top quarter of a standard normal has mean 1.271, and n times its variance is 2.04."""
    study = study_of(trial(8000), propensity=0.5)
    sample = study.sample
    split = Split(sample.x["a"].to_numpy(), np.zeros(8000, int))
    held_out = catebench.HeldOut(study, sample, split.effects, splits=[split])
    table = catebench.plugin("analysis", "profiles").run(held_out).tables["profiles"]
    first = table.iloc[0]
    assert first["variable"] == "a"
    assert (first["bottom"], first["top"]) == pytest.approx((-1.271, 1.271), abs=0.05)
    assert first["top_se"] == pytest.approx(np.sqrt(2.04 / 8000), rel=0.1)
    assert table["p"][1:].min() > 0.001


def test_lower_is_better_mirrors_every_ranking():
    frame, analyses = trial(800), ["heterogeneity", "profiles", "policy"]
    options = {"estimator": catebench.estimator("r_learner", regressor="lasso"), "propensity": 0.5}
    higher = quickly(frame, analyses, **options)
    lower = quickly(frame.assign(y=-frame["y"]), analyses, better="lower", **options)
    assert lower.metrics["autoc"] > 0.3
    for name, sign in {"group_effects": -1, "toc": 1, "profiles": 1, "policy_value": 1}.items():
        mirrored = sign * higher.tables[name]["estimate"]
        np.testing.assert_allclose(lower.tables[name]["estimate"], mirrored, atol=0.02)
    assert lower.predictions["treat"].mean() > 0.9
