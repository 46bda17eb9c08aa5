from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests

from catebench.evaluation.leaderboard import Entrant, leaderboard
from catebench.evaluation.measures import accuracy_table
from catebench.inference.bands import sorted_band
from catebench.inference.estimate import Estimate, pairwise_tests, sensitivity
from catebench.inference.nesting import ks_statistic, ks_test, potential_and_simulated
from catebench.inference.targeting import Targeting
from catebench.stats.averages import holm, mean_with_error, regression
from catebench.stats.balance import balancing_propensity
from catebench.stats.logit import logistic
from catebench.stats.matching import Matches, matched_estimate
from catebench.stats.quantiles import Distribution
from catebench.stats.stepwise import StepwiseLogit

SEEDS = st.integers(0, 10**6).map(np.random.default_rng)


@given(rng=SEEDS)
def test_clustered_errors_equal_statsmodels(rng):
    x = pd.DataFrame({"one": 1.0, "a": rng.normal(2000, 5, 80), "b": rng.random(80)})
    y, weight, cluster = rng.standard_normal(80), rng.uniform(0.1, 5, 80), rng.integers(0, 15, 80)

    def peer(columns):
        return sm.WLS(y, columns, weight).fit(cov_type="cluster", cov_kwds={"groups": cluster})

    table = regression(x.assign(copy=2 * x["b"] - 1), y, weight, cluster)
    np.testing.assert_allclose(
        table[["estimate", "se"]].T, [peer(x).params, peer(x).bse], rtol=1e-5
    )
    mean = peer(x[["one"]])
    assert mean_with_error(y, weight, cluster) == pytest.approx((*mean.params, *mean.bse))


@given(rng=SEEDS)
def test_weighted_quantiles_equal_those_of_repeated_rows(rng):
    values, counts, shares = rng.integers(0, 9, 30), rng.integers(1, 4, 30), rng.random(9)
    expected = np.quantile(np.repeat(values, counts), shares, method="inverted_cdf")
    np.testing.assert_array_equal(Distribution(values, counts).quantile(shares), expected)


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


def test_matching_says_why_a_group_is_not_estimable():
    ones = np.ones(20)
    estimate = matched_estimate(ones, 1.0 * (np.arange(20) < 2), ones, ones, np.arange(20))
    assert estimate.note == "not estimable: 2 treated and 18 control units, and each arm needs 5"


def selection(seed, n=500):
    rng = np.random.default_rng(seed)
    x = np.column_stack(
        [rng.normal(12, 2, n), rng.standard_normal((n, 2)), rng.random((n, 2)) < 0.3]
    )
    index = 0.3 * (x[:, 0] - 12) + x[:, 1] * x[:, 3] + 0.4 * x[:, 1] ** 2 - 1
    return x, 1.0 * (rng.random(n) < logistic(index))


@pytest.mark.parametrize("seed", range(3))
def test_the_stepwise_logit_equals_refitting_every_candidate(seed):
    x, d = selection(seed)

    def design(terms):
        return np.column_stack([x[:, term].prod(axis=1) for term in terms])

    def fit(terms):
        return sm.Logit(d, design(terms)).fit(disp=0)

    def search(terms, candidates, threshold):
        while new := [
            c for c in candidates if np.linalg.matrix_rank(design([*terms, c])) > len(terms)
        ]:
            best = max(new, key=lambda candidate: fit([*terms, candidate]).llf)
            if 2 * (fit([*terms, best]).llf - fit(terms).llf) < threshold:
                break
            terms = [*terms, best]
        return terms

    terms = search([(), (2,)], [(column,) for column in range(5)], 1)
    terms = search(terms, list(combinations_with_replacement(sorted(sum(terms, ())), 2)), 3.84)
    ours = StepwiseLogit(x, d, np.ones(len(d)), baseline=[2])
    assert ours.terms == terms
    table = ours.coefficients(list("vwxyz"))
    np.testing.assert_allclose(
        table[["estimate", "se"]].T, [fit(terms).params, fit(terms).bse], rtol=1e-5
    )


def test_separation_and_collinearity_do_not_stop_the_search():
    x, d = selection(0)
    x = np.column_stack([x, 2 * x[:, 0], np.ones(500), d * (np.arange(500) < 60)])
    search = StepwiseLogit(x, d, np.ones(500), baseline=[0, 5, 6])
    assert (7,) in search.terms and not {(5,), (6,), (3, 3), (7, 7)} & set(search.terms)
    assert np.isfinite(search.coefficients(list("stuvwxyz"))[["estimate", "se"]]).all(axis=None)
    separated = StepwiseLogit(x, 1.0 * (x[:, 1] > 0), np.ones(500))
    np.testing.assert_array_equal(separated.fit.index > 0, x[:, 1] > 0)


def test_the_balancing_score_balances():
    x, d = selection(0)
    design = sm.add_constant(x - x.mean(axis=0))
    e = balancing_propensity(design, d, np.ones(500))
    np.testing.assert_allclose((d / e - (1 - d) / (1 - e)) @ design / 500, 0, atol=1e-4)


@pytest.mark.parametrize(
    ("estimate", "se", "gamma", "printed"),
    [
        (-0.220, 0.029, 0.1, (-0.210, -0.267, -0.153)),
        (-0.062, 0.026, 0.2, (-0.042, -0.093, 0.009)),
        (-0.276, 0.032, 0.4, (-0.236, -0.299, -0.173)),
        (-0.087, 0.059, 0.4, (-0.047, -0.163, 0.069)),
    ],
)
def test_table_4_of_brand_and_others_follows_from_their_table_3(estimate, se, gamma, printed):
    row = sensitivity(estimate, se, [gamma], [-0.1], 0.95).iloc[0]
    assert (row["estimate"], row["lower"], row["upper"]) == pytest.approx(printed, abs=6e-4)
    if row["gamma_at_loss"]:
        lost = sensitivity(estimate, se, [row["gamma_at_loss"]], [-0.1], 0.95)
        assert lost.at[0, "upper"] == pytest.approx(0)


def test_leaves_2_and_3_of_brand_and_others():
    table = pairwise_tests({2: Estimate(-0.329, 0.079), 3: Estimate(-0.107, 0.082)})
    assert table.at[0, "t"] == pytest.approx(-1.95, abs=0.005)


def test_groups_that_share_clusters_use_their_covariance():
    rng, ids = np.random.default_rng(0), np.arange(200)
    lasting = rng.standard_normal(200)
    early, late = lasting + 0.1 * rng.standard_normal((2, 200))
    estimates = {k: Estimate.of_mean(v, np.ones(200), ids) for k, v in enumerate([early, late])}
    assert pairwise_tests(estimates).at[0, "se"] == pytest.approx(stats.sem(early - late))


@given(rng=SEEDS)
def test_holm_equals_statsmodels(rng):
    p = rng.random(7) ** 3
    np.testing.assert_allclose(holm(p), multipletests(p, method="holm")[1])


@given(rng=SEEDS)
def test_tied_priorities_score_the_same_in_any_order(rng):
    priority, score, weight = (
        rng.integers(0, 3, 50),
        rng.standard_normal(50),
        rng.uniform(0.2, 3, 50),
    )
    order, shares = rng.permutation(50), np.array([0.3])
    expected = Targeting(priority, score, weight, shares).estimate()
    shuffled = Targeting(priority[order], score[order], weight[order], shares).estimate()
    np.testing.assert_allclose(shuffled, expected, atol=1e-12)
    assert not Targeting(np.ones(50), score, weight, shares).estimate().any()


def test_the_sorted_band_corrects_bias_and_survives_flat_draws():
    estimate = np.array([0.0, 1.0, 2.0])
    draws = np.random.default_rng(0).normal([0, 0.2, 0.2], [0, 0.1, 0.1], (2000, 3))
    centre, lower, upper = sorted_band(estimate, draws, 0.95)
    assert centre == pytest.approx([0, 0.8, 1.8], abs=0.01)
    assert lower[0] == upper[0] == 0 and (upper - lower)[1] > 2 * 0.196


def test_bias_spread_and_normality_per_unit():
    rng, truth = np.random.default_rng(0), np.arange(200.0)
    normal = accuracy_table(truth + rng.normal(0.5, 2, (500, 200)), truth, np.ones(200)).iloc[0]
    assert list(normal[["mse", "abs_bias", "sd"]]) == pytest.approx([4.25, 0.5, 2], rel=0.05)
    skewed = accuracy_table(truth + rng.exponential(size=(500, 200)), truth, np.ones(200)).iloc[0]
    assert normal["non_normal"] < 0.1 < 0.9 < skewed["non_normal"]


def test_the_leaderboard_pairs_the_replications():
    rng = np.random.default_rng(0)
    shared, noise = rng.normal(10, 3, 20), rng.normal(0, 0.1, 20)
    losses = {
        "behind": shared + noise + 0.3,
        "best": shared,
        "tied": shared + noise - noise.mean() + 0.01,
    }
    board = leaderboard(
        [Entrant({"estimator": k}, "", "finished", "", {}, v) for k, v in losses.items()]
    )
    assert list(board["estimator"]) == ["best", "tied", "behind"]
    assert list(board["tied_with_best"]) == [True, True, False]
    assert board.at[2, "gap_se"] == pytest.approx(stats.sem(noise))


def test_renewing_only_the_leading_scores_finds_the_same_terms(monkeypatch):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((1500, 14)) + rng.standard_normal((1500, 1))
    index = (
        x @ np.resize([0.4, -0.4], 14) + 0.3 * x[:, 0] * (x[:, 1] - x[:, 2]) - 0.1 * x[:, 3] ** 2
    )
    d = 1.0 * (rng.random(1500) < 1 / (1 + np.exp(-index)))
    every = StepwiseLogit(x, d, np.ones(1500))
    monkeypatch.setattr("catebench.stats.stepwise._RENEWED", 25)
    assert StepwiseLogit(x, d, np.ones(1500)).terms == every.terms
    assert every.stages.count("second order") >= 3
