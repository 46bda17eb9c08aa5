import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, stats

from catebench.inference.estimate import pairwise_tests
from catebench.inference.scores import Score
from catebench.stats.averages import mean_with_error
from catebench.stats.small_samples import degrees_of_freedom

SEEDS = st.integers(0, 10**6).map(np.random.default_rng)


def plain(values, weight, cluster):
    return Score(values, np.ones(len(values)), np.ones(len(values)), weight, cluster)


def naive_cr2(x, y, weight, cluster):
    x, y = x * np.sqrt(weight)[:, None], y * np.sqrt(weight)
    solver = np.linalg.pinv(x)
    residual, leftover = y - x @ solver @ y, np.eye(len(y)) - x @ solver
    parts = [
        solver[:, rows] @ linalg.inv(linalg.sqrtm(leftover[rows][:, rows])) @ residual[rows]
        for rows in cluster == np.unique(cluster)[:, None]
    ]
    return solver @ y, np.linalg.norm(parts, axis=0)


@given(rng=SEEDS)
def test_errors_equal_cr2_from_the_whole_hat_matrix(rng):
    x = pd.DataFrame({"a": rng.normal(2000, 5, 80), "b": rng.random(80)})
    y, weight, cluster = rng.standard_normal(80), rng.uniform(0.1, 5, 80), rng.geometric(0.1, 80)
    score, ones = plain(y, weight, cluster), np.ones((80, 1))
    found = score.projection(x.assign(copy=2 * x["b"] - 1))
    assert list(found) == ["(intercept)", "a", "b"]
    expected = naive_cr2(np.hstack([ones, x]), y, weight, cluster)
    np.testing.assert_allclose(
        np.transpose([(e.value, e.se) for e in found.values()]), expected, 1e-5
    )
    mean = np.ravel(naive_cr2(ones, y, weight, cluster))
    assert (score.average().value, score.average().se) == pytest.approx(mean)
    assert mean_with_error(y, weight, cluster) == pytest.approx(mean)


@given(rng=SEEDS)
def test_degrees_of_freedom_equal_those_of_the_whole_matrix(rng):
    variance, share = rng.lognormal(0, 1, 12), rng.dirichlet(np.ones(12))
    residuals = (np.eye(12) - share[:, None]) / np.sqrt(1 - share)[:, None]
    sizes = np.linalg.eigvalsh(residuals @ np.diag(variance) @ residuals.T)
    assert degrees_of_freedom(variance, share) == pytest.approx(sizes.sum() ** 2 / (sizes @ sizes))


def test_a_plain_mean_gets_students_interval():
    y = np.random.default_rng(0).standard_normal(12)
    row = plain(y, np.ones(12), np.arange(12)).average().row()
    peer = stats.ttest_1samp(y, 0)
    assert (row["lower"], row["upper"]) == pytest.approx(peer.confidence_interval())
    assert (row["p"], row["df"]) == pytest.approx((peer.pvalue, 11))


def test_twelve_unequal_clusters_are_covered():
    rng, covered = np.random.default_rng(0), []
    for _ in range(1000):
        cluster = np.repeat(np.arange(12), 3 + rng.lognormal(3, 1, 12).astype(int))
        y = rng.normal(0, 0.5, 12)[cluster] + rng.standard_normal(len(cluster))
        covered.append(plain(y, np.ones(len(y)), cluster).average().p > 0.05)
    assert 0.93 < np.mean(covered) < 0.98  # The usual clustered error covers 87%.


def test_groups_that_share_clusters_use_their_covariance():
    rng = np.random.default_rng(0)
    early, late = rng.standard_normal(200) + 0.1 * rng.standard_normal((2, 200))
    means = {
        k: plain(v, np.ones(200), np.arange(200)).average() for k, v in enumerate([early, late])
    }
    assert pairwise_tests(means).at[0, "se"] == pytest.approx(stats.sem(early - late))
