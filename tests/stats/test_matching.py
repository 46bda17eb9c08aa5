import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from catebench.stats.matching import Matches

SEEDS = st.integers(0, 10**6).map(np.random.default_rng)


@given(rng=SEEDS, neighbours=st.integers(1, 5))
def test_matching_equals_a_search_of_all_pairs(rng, neighbours):
    score, d = rng.integers(0, 15, 40) * 1.0, rng.permutation(40) % 2
    y, weight = rng.standard_normal(40), rng.uniform(0.5, 2, 40)
    shares = np.zeros((40, 40))
    for unit in range(40):
        distance = np.where(d != d[unit], np.abs(score - score[unit]), np.inf)
        chosen = distance <= np.sort(distance)[neighbours - 1]
        shares[unit] = weight * chosen / weight[chosen].sum()
    matches = Matches(score, d, weight, neighbours)
    np.testing.assert_allclose(matches.effects(y), (2 * d - 1) * (y - shares @ y), atol=1e-10)
    np.testing.assert_allclose(matches.use(weight), weight @ shares, atol=1e-10)
