import numpy as np
import pytest

from catebench.core.randomness import generator
from helpers import sample_of, small, trial


def test_the_tree_finds_the_step_and_estimates_on_the_other_half():
    frame = trial(3000)
    model = small("tree").fit(sample_of(frame))
    nodes = model.nodes()
    name, _, cut = nodes.at[1, "rule"].split()
    assert name == "a" and abs(float(cut)) < 0.15
    assert nodes.at[0, "n_treated"] + nodes.at[0, "n_control"] == 1500
    rows = model.trees_[0].members[1]
    assert (frame["a"].iloc[rows] <= float(cut)).all()
    assert nodes.at[1, "effect"] == pytest.approx(model.sample_.dr_score[rows].mean())


def test_the_causal_tree_does_not_mistake_confounding_for_heterogeneity():
    frame = trial(4000)
    selective = frame["c"] > 0  # Only here does b drive the treatment.
    frame["d"] = (
        generator(0).random(4000) < 1 / (1 + np.exp(-1.5 * frame["b"] * selective))
    ).astype(int)
    frame["y"] = (
        2 * frame["b"] + frame["d"] * (1 + (frame["a"] > 0)) + generator(1).normal(size=4000)
    )
    nodes = small("causal_tree").fit(sample_of(frame)).nodes()
    assert nodes.at[1, "covariate"] == "a"
    assert list(nodes["effect"][1:3]) == pytest.approx([1, 2], abs=0.45)


def test_a_causal_tree_that_splits_on_the_propensity_predicts_old_and_new_rows():
    rng, frame = np.random.default_rng(0), trial(4000)
    frame["p"] = 1 / (1 + np.exp(-(frame["a"] + frame["b"] + frame["c"]) / 2))
    frame["d"], effect = 1 * (rng.random(4000) < frame["p"]), 4.0 * (frame["p"] > 0.5)
    frame["y"] = frame["d"] * effect + rng.standard_normal(4000)
    model = small("causal_tree").fit(sample_of(frame, propensity="p"))
    assert model.nodes()["covariate"][1] == "propensity score"
    assert np.mean((model.predict_held_out() - effect) ** 2) < 0.2
    assert np.mean((model.predict(frame) - effect) ** 2) < 1
