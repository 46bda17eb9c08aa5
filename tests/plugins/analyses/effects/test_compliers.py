import numpy as np
import pytest

import catebench
from helpers import quickly, small, trial


def offer(n=4000, strength=1.0, seed=0):
    """The eager take part anyway, and have high outcomes. Compliance rises with `b`."""
    frame, rng = trial(n, seed).rename(columns={"d": "z"}), np.random.default_rng(seed + 1)
    eager = rng.standard_normal(n)
    push = strength * np.where(frame["b"] > 0, 2.5, 1.2)
    frame["d"] = 1 * (eager + push * frame["z"] > 1)
    return frame.assign(y=frame["b"] + eager + frame["d"] * frame["tau"])


@pytest.mark.parametrize("name", ["stacked", "causal_forest", "r_learner"])
def test_units_and_groups_get_the_effect_on_compliers(name):
    frame = offer()
    options = {"instrument": "z", "subgroups": {"high": "a > 0"}, "estimator": small(name)}
    result = quickly(frame, ["heterogeneity"], splits=1, **options)
    assert result.metrics["late"] == pytest.approx(2, abs=0.15)  # Least squares gives 3.
    assert "ate" not in result.metrics
    assert np.mean((result.predictions["cate"] - frame["tau"]) ** 2) < 0.25
    assert result.tables["compliers"]["estimate"][1] == pytest.approx(3, abs=0.2)
    groups = result.tables["group_effects"]["estimate"]
    assert (groups[0], groups[3]) == pytest.approx((1, 3), abs=0.4)


def test_the_interval_is_the_set_that_anderson_and_rubins_test_keeps():
    frame, options = offer(600, strength=0.25), {"estimator": "constant", "propensity": 0.5}
    result = quickly(frame, instrument="z", **options)
    sample, metrics = result.model.sample_, result.metrics
    assert metrics["late_upper"] - metrics["late"] < 0.9 * (metrics["late"] - metrics["late_lower"])
    for end in ("late_lower", "late_upper"):
        left = sample.as_assigned.dr_score - metrics[end] * sample.compliers.take_up_score
        assert abs(left.mean()) / left.std(ddof=1) * 600**0.5 == pytest.approx(1.965, abs=0.003)


def test_an_instrument_that_moves_no_one_gives_no_effect_but_keeps_the_rest(folder):
    result = quickly(offer(500, strength=0), ["heterogeneity"], instrument="z", estimator="stacked")
    assert "late" not in result.metrics
    assert result.predictions is None
    assert "not estimable" in result.tables["averages"]["note"][0]
    assert abs(result.metrics["itt"]) < 3 * result.metrics["itt_se"]
    assert "too weak" in repr(result)
    assert "too weak" in result.save("out").read_text()


def test_what_cannot_use_an_instrument_says_so():
    roles = {"outcome": "y", "treatment": "d", "covariates": ["a", "b"], "instrument": "z"}
    board = catebench.compare(
        offer(400), ["t_learner", "constant"], analyses=["matching"], progress=False, **roles
    )
    assert list(board["status"]) == ["finished", "skipped"]
    assert board["note"].str.contains("cannot use an instrument").all()
    with pytest.raises(catebench.InputError, match="must hold 0 and 1"):
        quickly(offer(400), instrument="tau")


def test_the_401k_example_is_near_the_published_estimate():
    """Abadie (2003) and Chernozhukov and others (2018) find 9,000 to 13,000 dollars."""
    study = catebench.core.registry.registry().build("data", "401ksubs")
    options = {"instrument": "e401k", "estimator": "constant", "analyses": []}
    found = catebench.analyse(study.frame, "nettfa", "p401k", study.covariates, **options).metrics
    assert 9 < found["late"] < 14
    assert found["first_stage"] == pytest.approx(0.68, abs=0.02)
