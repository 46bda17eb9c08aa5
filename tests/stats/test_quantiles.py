import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from catebench.stats.quantiles import Distribution

SEEDS = st.integers(0, 10**6).map(np.random.default_rng)


@given(rng=SEEDS)
def test_weighted_quantiles_equal_those_of_repeated_rows(rng):
    values, counts, shares = rng.integers(0, 9, 30), rng.integers(1, 4, 30), rng.random(9)
    expected = np.quantile(np.repeat(values, counts), shares, method="inverted_cdf")
    np.testing.assert_array_equal(Distribution(values, counts).quantile(shares), expected)
