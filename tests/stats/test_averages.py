import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from catebench.stats.averages import combined_p, holm


@pytest.mark.parametrize("seed", range(3))  # statsmodels collects garbage on each call.
def test_holm_equals_statsmodels(seed):
    p = np.random.default_rng(seed).random(30) ** 6
    np.testing.assert_allclose(holm(p), multipletests(p, method="holm")[1])


@pytest.mark.parametrize("shared", [0, 0.5, 1])
def test_the_combined_p_value_holds_its_level_under_dependence(shared):
    rng = np.random.default_rng(0)
    z = shared**0.5 * rng.standard_normal((4000, 1)) + (1 - shared) ** 0.5 * rng.normal(
        size=(4000, 8)
    )
    assert 0.04 < np.mean([combined_p(p) < 0.05 for p in 2 * stats.norm.sf(np.abs(z))]) < 0.07
