import numpy as np
import pytest

from catebench.inference.bands import sorted_band


def test_the_sorted_band_corrects_bias_and_survives_flat_draws():
    estimate = np.array([0.0, 1.0, 2.0])
    draws = np.random.default_rng(0).normal([0, 0.2, 0.2], [0, 0.1, 0.1], (2000, 3))
    centre, lower, upper = sorted_band(estimate, draws, 0.95)
    assert centre == pytest.approx([0, 0.8, 1.8], abs=0.01)
    assert lower[0] == upper[0] == 0 and (upper - lower)[1] > 2 * 0.196
