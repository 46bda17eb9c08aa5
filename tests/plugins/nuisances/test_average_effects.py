import numpy as np
import pytest

from catebench.core.randomness import generator
from catebench.core.registry import registry
from helpers import quickly, sample_of, trial


def test_the_average_effect_is_unbiased_under_strong_confounding():
    design = registry().build("design", "nie_wager_c")
    samples = [sample_of(design.simulate(generator(seed), 1000), ["x*"]) for seed in range(10)]
    # Forests alone give 0.72.
    assert np.mean([sample.dr_score.mean() for sample in samples]) == pytest.approx(1, abs=0.09)


def test_the_interval_for_the_samples_treated_leaves_out_how_their_effects_vary():
    frame = trial(1500, noise=0.2)
    found = quickly(frame, estimator="constant", nuisance="blend").metrics
    assert found["satt_lower"] < frame.query("d == 1")["tau"].mean() < found["satt_upper"]
    assert found["satt_upper"] - found["satt_lower"] < (found["att_upper"] - found["att_lower"]) / 2
