import numpy as np
import pytest

import catebench
from helpers import quickly, trial


def policy(frame, **settings):
    return quickly(frame, [catebench.plugin("analysis", "policy", **settings)], propensity=0.5)


def test_at_a_cost_it_treats_those_who_gain_more_and_values_that_rightly():
    """Half gain 3 and half 1, so at a cost of 2 the best rule earns 0.5 over any other way."""
    frame = trial(3000)
    result = policy(frame, cost=2, depth=1)
    value = result.tables["policy_value"]
    assert len(value) == 6
    assert ((value["estimate"] - 0.5).abs() < 3 * value["se"]).all()
    for column in ("treat", "treat_by_tree"):
        assert (result.predictions[column] == (frame["a"] > 0)).mean() > 0.93
    assert result.tables["policy_tree"]["rule"][1].startswith("a <= ")


def test_a_budget_is_kept_and_spent_on_those_who_gain_most():
    frame = trial(2000).assign(y=lambda f: f["y"] + f["d"] * f["a"])
    chosen = policy(frame, budget=0.2, bins=16).predictions
    for column in ("treat", "treat_by_tree"):
        assert 0.1 < chosen[column].mean() <= 0.2
        assert frame["a"][chosen[column] == 1].mean() > 1


def test_under_a_constant_effect_no_rule_gains_beyond_chance():
    """On the rows that chose it, the tree would seem to gain about 0.2."""
    gains = [
        policy(trial(400, seed).assign(y=lambda f: f["y"] - f["d"] * f["tau"]), bins=8).metrics
        for seed in range(12)
    ]
    for rule in ("tree", "predictions"):
        z = [one[f"policy_{rule}_gain"] / one[f"policy_{rule}_gain_se"] for one in gains]
        assert abs(np.mean(z)) < 0.7


@pytest.mark.parametrize(
    "settings", [{"budget": 20}, {"depth": 4}, {"cost": "high"}, {"min_leaf": 1}]
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(catebench.InputError, match=next(iter(settings))):
        policy(trial(100), **settings)
