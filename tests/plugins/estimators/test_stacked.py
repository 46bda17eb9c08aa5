import numpy as np
import pytest

from catebench.core.randomness import generator
from catebench.core.registry import registry
from helpers import quickly, sample_of, small, trial


def error(model, frame):
    return np.mean((model.predict_held_out() - frame["tau"]) ** 2)


@pytest.mark.slow
def test_stacked_beats_the_forest_on_a_smooth_effect_and_falls_back_without_one():
    def errors(design):
        frame = registry().build("design", design).simulate(generator(0), 1500)
        sample = sample_of(frame, ["x*"])
        stacked, forest = (
            small(name, n_trees=300).fit(sample) for name in ("stacked", "causal_forest")
        )
        return error(stacked, frame) / error(forest, frame), stacked.predict_held_out().std()

    assert errors("nie_wager_d")[0] < 0.4
    assert errors("nie_wager_c")[1] < 0.1


@pytest.mark.slow
@pytest.mark.parametrize(("design", "cluster"), [("nie_wager_d", None), ("panel", "id")])
def test_its_intervals_cover_and_are_not_much_wider_than_its_errors(design, cluster):
    design = registry().build("design", design)
    frame, new = (design.simulate(generator(seed), 1200) for seed in (1, 2))
    covariates = frame.columns.difference(["d", "y", "tau", "id"])
    model = small("stacked").fit(sample_of(frame, covariates, cluster=cluster))
    for errors, std in [
        (model.predict(new) - new["tau"], model.predict_std(new)),
        (model.predict_held_out() - frame["tau"], model.predict_held_out_std()),
    ]:
        assert np.mean(np.abs(errors) < 1.96 * std) > 0.85
        assert np.median(std) < 2 * np.sqrt(np.mean(errors**2))


@pytest.mark.slow
@pytest.mark.parametrize("shares_a_surface", [False, True])
def test_beyond_the_overlap_it_continues_what_the_arms_show(shares_a_surface):
    """Nobody with a high `a` is treated."""
    frame = trial(2500)
    frame["d"] *= (frame["a"] < 0) & (frame["c"] > 0.5)
    frame["tau"] = 1 if shares_a_surface else 1 - 3 * frame["a"]
    frame["y"] = 3 * frame["a"] + frame["d"] * frame["tau"] + generator(0).standard_normal(2500)
    far = frame[frame["a"] > 1]
    errors = small("stacked").fit(sample_of(frame)).predict(far) - far["tau"]
    assert np.sqrt(np.mean(errors**2)) < 1.2


def test_cluster_effects_and_heavy_tails_are_taken_out_of_the_noise():
    rng, frame = generator(0), trial(2000, noise=0.3).assign(id=np.arange(2000) // 20)
    frame["y"] += 3 * rng.standard_normal(100)[frame["id"]] + 0.3 * rng.standard_t(2, 2000)
    sample = sample_of(frame, cluster="id")
    assert error(small("stacked").fit(sample), frame) < 0.3 * error(
        small("causal_forest").fit(sample), frame
    )


def test_an_effect_in_the_tail_of_a_skewed_outcome_is_not_clipped_away():
    rng, frame = generator(0), trial(4000)
    frame["y"] = 0.2 * frame["c"] * rng.random(4000) + 20 * (
        rng.random(4000) < 0.04 + 0.06 * frame["d"]
    )
    held_out = small("stacked").fit(sample_of(frame, propensity=0.5)).predict_held_out()
    assert held_out.mean() == pytest.approx(frame.groupby("d")["y"].mean().diff()[1], abs=0.1)


@pytest.mark.slow
def test_averaging_over_splits_lowers_the_held_out_error():
    frame = registry().build("design", "nie_wager_d").simulate(generator(0), 800)
    once, thrice = (
        quickly(frame, covariates="x*", truth="tau", estimator="stacked", splits=count).metrics
        for count in (1, 3)
    )
    assert thrice["cate_mse"] < 0.95 * once["cate_mse"]
