import numpy as np
import pytest

from catebench.inference.bands import pointwise_band, sorted_band


def test_the_sorted_band_survives_flat_draws():
    estimate = np.array([0.0, 1.0, 2.0])
    draws = np.random.default_rng(0).normal(0, [0, 0.1, 0.1], (2000, 3))
    centre, lower, upper = sorted_band(estimate, draws, 0.95, np.inf)
    assert centre == pytest.approx(estimate)
    assert lower[0] == upper[0] == 0 and (upper - lower)[1] > 2 * 0.196


def test_bands_cover_with_six_clusters():
    rng, covered = np.random.default_rng(0), []
    for values in rng.standard_normal((400, 6)):
        mean, draws = values.mean(keepdims=True), rng.choice(values, (200, 1, 6)).mean(axis=2)
        bands = pointwise_band(mean, draws, 0.95, 5), sorted_band(mean, draws - mean, 0.95, 5)[1:]
        covered.append([lower[0] <= 0 <= upper[0] for lower, upper in bands])
    assert np.mean(covered, axis=0) == pytest.approx(0.95, abs=0.025)
