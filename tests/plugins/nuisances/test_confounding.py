import numpy as np
import pytest

from catebench.core.randomness import generator
from catebench.core.registry import registry
from helpers import sample_of


def test_the_average_effect_is_unbiased_under_strong_confounding():
    design = registry().build("design", "nie_wager_c")
    samples = [sample_of(design.simulate(generator(seed), 1000), ["x*"]) for seed in range(10)]
    # Forests alone give 0.72.
    assert np.mean([sample.dr_score.mean() for sample in samples]) == pytest.approx(1, abs=0.09)
