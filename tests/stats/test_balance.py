import numpy as np
import statsmodels.api as sm
from scipy.special import expit

from catebench.stats.balance import balancing_propensity


def selection(seed, n=500):
    rng = np.random.default_rng(seed)
    x = np.column_stack(
        [rng.normal(12, 2, n), rng.standard_normal((n, 2)), rng.random((n, 2)) < 0.3]
    )
    index = 0.3 * (x[:, 0] - 12) + x[:, 1] * x[:, 3] + 0.4 * x[:, 1] ** 2 - 1
    return x, 1.0 * (rng.random(n) < expit(index))


def test_the_balancing_score_balances():
    x, d = selection(0)
    design = sm.add_constant(x - x.mean(axis=0))
    e = balancing_propensity(design, d, np.ones(500))
    np.testing.assert_allclose((d / e - (1 - d) / (1 - e)) @ design / 500, 0, atol=1e-4)
