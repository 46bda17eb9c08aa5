import numpy as np
import pytest

from helpers import panel, sample_of, small, trial


def test_causal_forest_intervals_cover_on_a_panel_and_need_the_clusters_for_it():
    def coverage(cluster):
        covered = []
        for seed in range(6):
            model = small("causal_forest", n_trees=600).fit(
                sample_of(panel(seed=seed), cluster=cluster, skip_checks="all")
            )
            new = trial(100, seed=99)
            covered.append(np.abs(model.predict(new)) < 1.96 * model.predict_std(new))
        return np.mean(covered)

    assert coverage("id") > 0.88 > coverage(None) + 0.05


def test_importances_name_the_effect_modifier():
    assert small("causal_forest", n_trees=200).fit(sample_of(trial())).importances()["a"] > 0.6


def test_seeds_share_nothing():
    sample = sample_of(trial(200))
    first, second = (
        {
            word
            for batch in small("causal_forest", seed=seed).fit(sample).forest_._batches.values()
            for word in batch.seeds.flat
        }
        for seed in (1, 2)
    )
    assert first and not first & second


@pytest.mark.parametrize("spread", [0, 1])
def test_many_small_levels_are_shrunk_and_not_invented(spread):
    rng, frame = np.random.default_rng(0), trial(3000)
    firm = rng.integers(300, size=3000)
    truth = spread * rng.standard_normal(300)[firm]
    outcome = rng.normal(0, 0.5, 300)[firm] + frame["d"] * truth + rng.standard_normal(3000)
    frame = frame.assign(firm=[f"firm {k}" for k in firm], y=outcome)
    model = small("causal_forest", n_trees=300).fit(sample_of(frame, ["a", "firm"], propensity=0.5))
    assert bool(model.levels_) == bool(spread)
    assert np.mean((model.predict_held_out() - truth) ** 2) < 0.03 + 0.4 * spread
    assert np.isfinite(model.predict_std(frame[:2].assign(firm="new"))).all()
