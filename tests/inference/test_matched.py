import numpy as np
import pytest

from catebench.inference.matched import matched_estimate
from helpers import sample_of, trial


def test_matching_says_why_a_group_is_not_estimable():
    sample = sample_of(trial(100))
    rows = np.append(np.flatnonzero(sample.treatment)[:2], np.flatnonzero(sample.treatment == 0))
    assert matched_estimate(sample, rows).note == "not estimable: fewer than 5 treated units"


def test_the_adjustment_removes_what_matching_leaves_in_a_stratum():
    """Selection on b runs opposite ways in the two halves, and a flat score cannot match on it."""
    frame, rng = trial(3000), np.random.default_rng(1)
    frame["d"] = 1 * (rng.logistic(size=3000) < frame["b"] * np.sign(frame["a"]))
    frame["y"] = frame["b"] + 2 * frame["d"] + 0.5 * rng.standard_normal(3000)
    sample, half = sample_of(frame, propensity=0.5, skip_checks="all"), frame["a"].to_numpy() > 0
    assert matched_estimate(sample, half, adjust=False).value > 2.6
    assert matched_estimate(sample, half).value == pytest.approx(2, abs=0.15)
