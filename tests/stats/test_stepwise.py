from itertools import combinations_with_replacement

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit

from catebench.stats.stepwise import StepwiseLogit


def selection(seed, n=500):
    rng = np.random.default_rng(seed)
    x = np.column_stack(
        [rng.normal(12, 2, n), rng.standard_normal((n, 2)), rng.random((n, 2)) < 0.3]
    )
    index = 0.3 * (x[:, 0] - 12) + x[:, 1] * x[:, 3] + 0.4 * x[:, 1] ** 2 - 1
    return x, 1.0 * (rng.random(n) < expit(index))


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
