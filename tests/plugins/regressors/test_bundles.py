import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import catebench
from catebench.fitting.regressors import cross_fit
from catebench_plugins.regressors.bundles import MANY_LEVELS, Bundles


def problem_of(matrix, target=None):
    rows = np.arange(len(matrix))
    target = np.zeros(len(rows)) if target is None else target
    return catebench.Problem(matrix, target, np.ones(len(rows)), rows, rows % 5, seed=0)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.integers(2, 40), min_size=1, max_size=3), st.integers(0, 99))
def test_each_category_of_many_levels_becomes_its_level_again(counts, seed):
    rng = np.random.default_rng(seed)
    number = rng.standard_normal((200, 1))
    given_columns, expected = [number], [number]
    for count in counts:
        level = rng.permutation(200) % count
        given_columns.append(np.eye(count)[level])
        expected.append(level + 1 if count > MANY_LEVELS else given_columns[-1])
    matrix = np.column_stack(given_columns)
    bundles = Bundles.of(problem_of(matrix))
    np.testing.assert_array_equal(bundles(matrix), np.column_stack(expected))
    assert [*bundles.levels[bundles.levels > 0]] == [c + 1 for c in counts if c > MANY_LEVELS]


def test_the_treatment_and_dummies_that_overlap_stay_columns():
    apart = np.eye(30)[np.arange(90) % 30]
    with_treatment = problem_of(apart[:, :-1]).with_treatment(apart[:, -1])
    np.testing.assert_array_equal(Bundles.of(with_treatment)(apart)[:, 1], apart[:, -1])
    overlapping = 1.0 * (np.random.default_rng(0).random((200, 50)) < 0.3)
    assert not Bundles.of(problem_of(overlapping)).levels.any()


def test_boosting_learns_many_levels_and_its_folds_predict_as_they_do_alone():
    rng = np.random.default_rng(0)
    level = rng.integers(100, size=2000)
    matrix, signal = np.eye(100)[level], rng.standard_normal(100)[level]
    problem = problem_of(matrix, signal + 0.3 * rng.standard_normal(2000))
    fit = cross_fit("boosted", problem)
    assert np.mean((fit.held_out(matrix, problem.fold) - signal) ** 2) < 0.03
    np.testing.assert_array_equal(fit.by_fold(matrix), [m.predict(matrix) for m in fit.models])
