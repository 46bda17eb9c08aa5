from unittest import mock

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from catebench.contracts.regressor import Problem
from catebench_plugins.regressors import cross_products
from catebench_plugins.regressors.bases import Lines, Products, Splines, Terms
from catebench_plugins.regressors.columns import Training
from catebench_plugins.regressors.noise import Noise


def training(rng, per_cluster, has_arms):
    x, cluster = rng.lognormal(size=(300, 3)), rng.permutation(300) // per_cluster
    problem = Problem(x, rng.normal(5, 2, 300), rng.uniform(1, 3, 300), cluster, cluster % 5, 0)
    if has_arms:
        problem = problem.with_treatment(1.0 * (rng.random(300) < 0.3))
    return Training.of(problem, 0, 10, reach=4)


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(0, 99), st.sampled_from([1, 7]), st.booleans(), st.sampled_from([5, 50, 999]))
def test_they_are_those_of_the_whole_design(seed, per_cluster, has_arms, rows_at_once):
    data = training(np.random.default_rng(seed), per_cluster, has_arms)
    lines, splines = Lines(), Splines.along(data.x, np.arange(2), np.eye(2))
    terms = [Terms(lines, 0, False), Terms(splines, 1, False)]
    # One family serves the effect alone, and a shared one comes before it.
    terms += [Terms(lines, 0, True), Terms(Products.of_pairs(range(3)), 2, True)] * has_arms
    with mock.patch.object(cross_products, "ROWS_AT_ONCE", rows_at_once):
        found = cross_products.CrossProducts(terms, data, data.target)

    exposure = data.treatment - np.average(data.treatment, 0, data.weight) if has_arms else 0
    parts = [t.family(data.x) * (exposure if t.of_effect else 1) for t in terms]
    design = np.vstack([*map(np.concatenate, parts), data.target / found.spread])
    gram = len(data.target) * np.cov(design, aweights=data.weight, ddof=0)
    np.testing.assert_allclose(found.gram, gram[:-1, :-1], atol=2e-3)
    np.testing.assert_allclose(found.moments, gram[-1, :-1], atol=2e-3)
    np.testing.assert_allclose(found.means, np.average(design[:-1], 1, data.weight), atol=1e-5)
    if rows_at_once > len(data.target):
        np.testing.assert_allclose(found.noise[0], np.diag(gram)[:-1], rtol=1e-4)


def test_the_sandwich_sums_over_clusters_whose_rows_lie_apart():
    rng = np.random.default_rng(0)
    data = training(rng, 7, has_arms=False)
    residual, rows = rng.normal(size=len(data.target)), rng.permutation(len(data.target))
    scaled = np.sqrt(data.weight / np.mean(data.weight * residual**2)) * residual
    sandwich = [np.sum(np.bincount(data.cluster, x * scaled) ** 2) for x in data.x]
    found = Noise(data, residual).sums(np.ascontiguousarray(data.x[:, rows]), rows)
    np.testing.assert_allclose(found[1], sandwich)
