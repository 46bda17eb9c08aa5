import numpy as np
import pandas as pd
import pytest

import catebench
from helpers import quickly, trial


def three_arms(n=3000, is_random=True):
    """Arm 1 adds 1 + a, and arm 2 adds 0.5 + b. Unless it is random, each draws its own kind."""
    frame, rng = trial(n), np.random.default_rng(1)
    index = np.column_stack([0 * frame["a"], 0.6 * frame["a"], -0.6 * frame["b"]])
    frame["d"] = (index * (not is_random) + rng.gumbel(size=(n, 3))).argmax(axis=1)
    gain = np.choose(frame["d"], [0, 1 + frame["a"], 0.5 + frame["b"]])
    return frame.assign(y=frame["a"] + frame["b"] + gain + rng.standard_normal(n))


def test_each_arm_is_estimated_for_everyone_and_not_only_for_its_pair():
    frame = three_arms(4000, is_random=False)
    tables = quickly(frame, arms="all", estimator="constant", nuisance="blend").tables
    arms, (contrast,) = tables["arms"], tables["arm_contrasts"].to_dict("records")
    assert list(arms["arm"]) == ["1", "2"]
    truth = [1 + frame["a"].mean(), 0.5 + frame["b"].mean()]
    assert ((arms["estimate"] - truth).abs() < 2.5 * arms["se"]).all()
    assert contrast["estimate"] == pytest.approx(arms["estimate"].diff().iloc[1])
    assert contrast["se"] ** 2 == pytest.approx(
        arms["se"].pow(2).sum() - 2 * contrast["covariance"]
    )


def test_in_a_trial_two_arms_covary_by_the_variance_of_the_controls_mean():
    frame = three_arms().assign(y=np.random.default_rng(2).standard_normal(3000))
    tables = quickly(frame, arms=[1, 2], control=0, propensity=2 / 3, estimator="constant").tables
    assert tables["arm_contrasts"]["covariance"].item() == pytest.approx(1 / 1000, rel=0.15)


def test_arms_are_named_by_their_labels_and_a_thin_one_says_so(folder):
    frame = three_arms(600)
    frame.loc[:2, "d"] = 3
    labels = {0: "none", 1: "cash", 2: "training", 3: "both"}
    frame.to_stata("arms.dta", value_labels={"d": labels}, write_index=False)
    table = quickly("arms.dta", arms="all", control=0).tables["arms"].set_index("arm")
    assert "fewer than 5" in table.loc["both", "note"]
    assert table.loc[["cash", "training"], "estimate"].notna().all()
    pooled = quickly("arms.dta", treated=[1, "training"], control="none")
    recoded = quickly(frame[3:].assign(d=lambda f: 1 * (f["d"] > 0)))
    assert pooled.metrics["ate"] == pytest.approx(recoded.metrics["ate"])


def test_each_outcome_keeps_its_own_rows_and_is_no_covariate():
    frame = trial(600).drop(columns="tau").assign(later=lambda f: (f["y"] + f["c"] ** 3)[100:])
    joint = quickly(frame, outcome=["later", "y"], covariates="all")
    table, alone = joint.tables["outcomes"].set_index("outcome"), quickly(frame)
    assert list(table["n_rows"]) == [500, 600]
    assert table.loc["y", "estimate"] == pytest.approx(alone.metrics["ate"])
    assert table.loc["later", "estimate"] == pytest.approx(joint.metrics["ate"])
    assert (table["p_holm"] >= table["p"]).all()


def test_the_policy_finds_each_persons_best_arm():
    frame = three_arms()
    policy = catebench.plugin("analysis", "policy", cost={2: 0.5}, bins=8)
    estimator = catebench.estimator("r_learner", regressor="smooth")
    result = quickly(frame, [policy], arms="all", estimator=estimator, splits=1)
    best = np.argmax([0 * frame["a"], 1 + frame["a"], frame["b"]], axis=0)
    assert (result.predictions["best_arm"].astype(int) == best).mean() > 0.9
    assert (result.tables["policy_value"]["lower"] > 0).all()


@pytest.mark.parametrize(
    ("treatment", "options", "words"),
    [
        (np.linspace(0, 1, 300), {"arms": "all", "control": 0}, "continuous treatment"),
        (["u", "v", "w"] * 100, {"arms": "all"}, "Name one of them as control"),
        ([0, 1, 2] * 100, {"arms": [1], "treated": 2}, "Give one of them"),
        ([0, 1, 2] * 100, {"arms": [1, 5], "control": 0}, "Unknown value"),
    ],
)
def test_unclear_arms_are_refused(treatment, options, words):
    with pytest.raises(catebench.InputError, match=words):
        quickly(trial(300).assign(d=pd.Series(treatment)), **options)
