import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from catebench.contracts.held_out import Split
from catebench.inference.scores import Score
from catebench.inference.targeting import Targeting

SEEDS = st.integers(0, 10**6).map(np.random.default_rng)


def targeting(values, *splits, weight=None):
    ones = np.ones(len(values))
    score = Score(values, ones, ones, ones if weight is None else weight, np.arange(len(values)))
    return Targeting(score, [Split(*split) for split in splits], 4)


@given(rng=SEEDS)
def test_tied_priorities_score_the_same_in_any_order(rng):
    priority, values, weight = rng.integers(0, 3, 50), rng.normal(size=50), rng.uniform(0.2, 3, 50)

    def found(rows, priority=priority):
        ranked = targeting(values[rows], (priority[rows], np.zeros(50, int)), weight=weight[rows])
        return [ranked.autoc().value, ranked.qini().value, ranked.toc(0.3).value]

    np.testing.assert_allclose(found(rng.permutation(50)), found(np.arange(50)), atol=1e-12)
    assert not any(found(np.arange(50), np.ones(50)))


def test_groups_are_formed_within_folds():
    rng, fold = np.random.default_rng(0), np.arange(400) % 2
    priority = rng.standard_normal(400) + 100 * fold
    values = priority - 100 * fold + rng.standard_normal(400)
    quartile = pd.Series(priority).groupby(fold).transform(lambda p: pd.qcut(p, 4, labels=False))
    groups = [values[quartile == number] for number in range(4)]
    ranked = targeting(values, (priority, fold))
    for number, group in enumerate(groups):
        found = ranked.group(number)
        assert (found.value, found.se) == pytest.approx((group.mean(), stats.sem(group)), rel=1e-4)
    welch = stats.ttest_ind(groups[3], groups[0], equal_var=False).statistic
    assert ranked.top_less_bottom().value / ranked.top_less_bottom().se == pytest.approx(
        welch, 0.01
    )


def test_the_joint_test_is_close_to_an_analysis_of_variance():
    rng = np.random.default_rng(1)
    values = rng.standard_normal(2000) + 0.15 * (np.arange(2000) // 500 == 1)
    ranked = targeting(values, (np.arange(2000.0), np.zeros(2000, int)))
    expected = stats.f_oneway(*values.reshape(4, -1)).pvalue
    assert np.log(ranked.all_equal_p()) == pytest.approx(np.log(expected), rel=0.1)


def test_repeating_one_split_adds_no_evidence():
    rng = np.random.default_rng(0)
    values, split = rng.standard_normal(200), (rng.random(200), np.arange(200) % 3 - 1)
    once, often = (targeting(values, *[split] * count).top_less_bottom() for count in (1, 5))
    assert often.row() == pytest.approx(once.row())
