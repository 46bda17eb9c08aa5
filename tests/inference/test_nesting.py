import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from catebench.inference.nesting import ks_statistic, ks_test, potential_and_simulated

SEEDS = st.integers(0, 10**6).map(np.random.default_rng)


@given(rng=SEEDS)
def test_ks_equals_scipy_with_ties(rng):
    y, d, effects = rng.integers(0, 6, 60), np.arange(60) % 2, rng.integers(0, 2, 60)
    results = ks_test(potential_and_simulated(y, d, effects, np.ones(60)), [])
    ks_0 = stats.ks_2samp(y[d == 0], (y - effects)[d == 1]).statistic
    ks_1 = stats.ks_2samp(y[d == 1], (y + effects)[d == 0]).statistic
    assert results == pytest.approx({"ks_0": ks_0, "ks_1": ks_1, "ks_max": max(ks_0, ks_1)})


def test_each_ks_p_value_counts_its_own_statistic():
    rng = np.random.default_rng(0)
    y, d, effects = rng.standard_normal(80), np.arange(80) % 2, rng.normal(0, 0.5, 80)
    original, *draws = (
        potential_and_simulated(y, d, effects, w)
        for w in [np.ones(80), *rng.exponential(size=(39, 80))]
    )
    results = ks_test(original, draws)
    for arm in (0, 1):
        larger = sum(
            ks_statistic(draw[arm], original[arm]) >= results[f"ks_{arm}"] for draw in draws
        )
        assert results[f"ks_{arm}_p"] == (1 + larger) / 40
    assert results["ks_0_p"] != results["ks_1_p"]
