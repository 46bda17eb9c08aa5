import numpy as np
import pandas as pd
import pytest

from catebench import InputError
from catebench.inference.estimands import leading_estimand
from helpers import sample_of, small, trial


def schools(count=50, size=40, shares=(0.2, 0.8), seed=0):
    """The better schools treat more. The effect is 0.5, and 1.1 if the schools are ignored."""
    frame, rng = trial(count * size, seed), np.random.default_rng([seed, 1])
    code, kind = np.arange(count * size) // size, rng.permutation(count) % 2
    place = pd.Series(rng.random(len(code))).groupby(code).rank()
    d = 1 * (place <= np.round(size * np.array(shares))[kind][code])
    y = rng.normal(kind, 0.5)[code] + frame["b"] + 0.5 * d + rng.standard_normal(len(code))
    return frame[["a", "b"]].assign(code=code, school=[f"s{k}" for k in code], d=d, y=y)


def effect(sample):
    return leading_estimand(sample).score(sample).average()


@pytest.mark.parametrize(
    "shape", [(50, 40), (200, 10), (300, 5), (200, 9, (1 / 3, 2 / 3))], ids=str
)
@pytest.mark.parametrize(
    "roles",
    [
        {"covariates": ["b"], "blocks": "school"},
        {"covariates": ["b", "school"], "blocks": "school", "cluster": "school"},
        {"covariates": ["b", "school"]},
        {"covariates": ["b", "code"]},
        {"covariates": ["b", "school"], "cluster": "code"},
        {"covariates": ["b"], "cluster": "code", "propensity": 0.5},
        {"covariates": ["b", "in_*"]},
    ],
    ids=str,
)
def test_blocks_in_any_form_give_the_effect_within_them(shape, roles):
    frame = schools(*shape)
    frame = frame.join(pd.get_dummies(frame["school"], "in", dtype=int, drop_first=True))
    found = effect(sample_of(frame, **roles))
    within = frame.assign(y=frame["y"] - frame["b"]).groupby(["code", "d"])["y"].mean().unstack()
    assert found.value == pytest.approx((within[1] - within[0]).mean(), abs=0.07)
    assert 0.03 < found.se < 0.1


@pytest.mark.parametrize("name", ["causal_forest", "t_learner", "stacked", "causal_tree"])
def test_estimators_adjust_for_blocks_that_are_no_covariates(name):
    model = small(name).fit(sample_of(schools(), ["a", "b"], blocks="school"))
    assert model.predict(schools()).mean() == pytest.approx(0.5, abs=0.2)


def test_matched_pairs_get_the_paired_error():
    frame = schools(300, 2, (0.5, 0.5)).assign(y=lambda f: f["y"] - f["b"] + 5 * np.sin(f["code"]))
    gaps = frame.pivot_table("y", "code", "d").diff(axis=1)[1]
    sample = sample_of(frame, ["a"], blocks="code")
    assert sample.n_clusters == 300
    assert effect(sample).value == pytest.approx(gaps.mean(), abs=gaps.sem())
    assert effect(sample).se == pytest.approx(gaps.sem(), rel=0.5)


def test_several_columns_are_crossed_and_a_block_needs_both_arms():
    frame = schools(8, 20).assign(region=lambda f: f["code"] // 4, grade=lambda f: f["code"] % 4)
    frame.loc[frame["code"] == 7, "d"] = 1
    with pytest.warns(UserWarning, match="20 in a block that lacks an arm"):
        sample = sample_of(frame, ["a"], blocks=["region", "grade"])
    np.testing.assert_allclose(
        sample.propensity, frame.groupby("code")["d"].transform("mean")[:140]
    )
    with pytest.raises(InputError, match=r"No block .* holds both arms"):
        sample_of(frame.assign(d=frame["code"] % 2), ["a"], blocks="code")


def test_fixed_effects_with_selection_within_them():
    frame, rng = schools(60, 50), np.random.default_rng(2)
    level = rng.normal(0, 0.7, 60)[frame["code"]]
    frame["d"] = 1 * (rng.logistic(size=3000) < level + 0.7 * frame["b"])
    frame["y"] = level + np.exp(frame["b"] / 2) + 0.5 * frame["d"] + rng.normal(0, 0.5, 3000)
    with pytest.raises(InputError, match=r"'b' differs.*propensity=.?estimated"):
        sample_of(frame, ["a", "b"], blocks="code")
    sample = sample_of(frame, ["a", "b"], blocks="code", propensity="estimated")
    assert effect(sample).value == pytest.approx(0.5, abs=0.06)


def test_a_smooth_confounder_is_no_block():
    frame = trial(3000).assign(a=lambda f: (10 * f["a"]).round())
    frame["d"] = 1 * (np.random.default_rng(1).logistic(size=3000) < frame["a"] / 10)
    assert sample_of(frame).blocks is None
