import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from catebench.core.parallel import threads
from catebench.trees.forest import Forest, ForestSettings
from catebench.trees.pruning import PrunedTree
from catebench.trees.rules import MEAN, Rule
from catebench.trees.targets import Mean, Slope

SEEDS = st.integers(0, 10**6)


@given(
    seed=SEEDS, n=st.integers(2, 150), levels=st.sampled_from([0, 3, 140]), trees=st.integers(1, 9)
)
def test_property_forests_stay_in_range_on_any_data(seed, n, levels, trees):
    rng = np.random.default_rng(seed)
    matrix = np.column_stack(
        [rng.integers(0, levels or 500, n), rng.standard_cauchy(n), np.ones(n)]
    )
    matrix[rng.random(matrix.shape) < 0.2] = np.nan
    y, weight = rng.standard_normal(n), np.append([1, 1], rng.integers(0, 3, n - 2))
    cluster = np.append([0, 1], rng.integers(0, n, n - 2))
    kinds, settings = np.array([levels, 0, 0]), ForestSettings(trees, min_leaf=1)
    forest = Forest(matrix, kinds, Mean(y, weight), cluster, settings, seed)
    for predictions in (forest.predict(), forest.predict(matrix[::-1])):
        assert (predictions >= y.min() - 1e-9).all() and (predictions <= y.max() + 1e-9).all()
    slope = Forest(matrix, kinds, Slope(y, rng.standard_normal(n), weight), cluster, settings, seed)
    assert np.isfinite(slope.predict()).all() and slope.importances().sum() <= 1 + 1e-9
    target = Mean(y, weight + 1.0)
    tree = PrunedTree(matrix, kinds, Rule(MEAN), target, target, np.arange(n) % 3, cluster)
    assert tree.is_leaf[tree.leaves(matrix)].all()


def test_no_outcome_reaches_its_own_clusters_out_of_bag_prediction():
    rng = np.random.default_rng(0)
    matrix, y, z = rng.standard_normal((300, 3)), rng.standard_normal(300), rng.standard_normal(300)
    cluster = rng.integers(0, 60, 300)
    own = cluster == cluster[y.argmax()]

    def predict(outcome):
        target = Slope(outcome, z, np.ones(300))
        return Forest(matrix, np.zeros(3, int), target, cluster, ForestSettings(100), 1).predict()

    before, after = predict(y), predict(y + 5 * own)
    np.testing.assert_allclose(after[own], before[own], atol=0.02)  # Rounding can turn a tie.
    assert np.abs(after - before)[~own].max() > 0.1


def test_threads_change_nothing():
    rng = np.random.default_rng(0)
    matrix, target = rng.random((400, 5)), Slope(*rng.standard_normal((2, 400)), rng.random(400))

    def results(count):
        with threads(count):
            forest = Forest(
                matrix, np.zeros(5, int), target, np.arange(400), ForestSettings(200), 7
            )
            return [forest.predict(), forest.predict(matrix), forest.predict_std()]

    np.testing.assert_array_equal(results(1), results(3))


@pytest.mark.parametrize("kind", [Mean, Slope])
def test_the_gradient_is_the_derivative_of_the_estimate(kind):
    y, z, w = np.random.default_rng(0).random((3, 50))
    target = Mean(y, w) if kind is Mean else Slope(y, z, w)
    means = target.moments().mean(axis=0, keepdims=True)
    steps = 1e-6 * np.eye(means.shape[1])
    numeric = (target.solve(means + steps) - target.solve(means - steps)) / 2e-6
    np.testing.assert_allclose(target.gradient(means)[0], numeric, atol=1e-5)
