import numpy as np
import pandas as pd
import pytest

from catebench.core.randomness import generator
from catebench.core.registry import registry
from helpers import sample_of


def test_the_forests_propensity_is_spread_like_the_true_one():
    """Under Nie and Wager's design A, a flattened propensity biases the average effect."""
    slopes = []
    for seed in range(5):
        frame = registry().build("design", "nie_wager_a").simulate(generator(seed), 1000)
        truth = np.sin(np.pi * frame["x1"] * frame["x2"]).clip(0.1, 0.9)
        slopes.append(np.polyfit(sample_of(frame, ["x*"]).propensity, truth, 1)[0])
    assert np.mean(slopes) == pytest.approx(1, abs=0.08)


def test_one_confounder_among_a_thousand_columns_is_adjusted_for():
    rng = generator(0)
    frame = pd.DataFrame(rng.standard_normal((800, 1000))).add_prefix("x")
    d = 1 * (rng.logistic(size=800) < frame["x700"])
    sample = sample_of(frame.assign(d=d, y=frame["x700"] + d + rng.normal(0, 0.5, 800)), ["x*"])
    y, d = sample.residuals
    assert (sample.dr_score.mean(), y @ d / (d @ d)) == pytest.approx((1, 1), abs=0.15)  # Raw: 1.8.
