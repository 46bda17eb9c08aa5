import numpy as np
import pytest
import statsmodels.api as sm
from scipy.optimize import root
from scipy.special import expit

import catebench
from catebench.core.registry import registry
from helpers import analyse, study_of, trial


@pytest.fixture
def frame():
    frame = trial(800)
    chance = expit(frame["a"] - 0.5 * frame["b"] + 0.7 * frame["a"] * frame["b"])
    return frame.assign(d=1 * (np.random.default_rng(1).random(800) < chance))


def test_the_logit_and_the_agreement_equal_a_direct_computation(frame):
    tables = analyse(study_of(frame), ["propensity"], "zero").findings.tables
    logit, frame["(intercept)"] = tables["logit"], 1.0
    assert {"a", "b", "a x b"} <= set(logit["term"])
    terms = np.column_stack([frame[term.split(" x ")].prod(axis=1) for term in logit["term"]])
    fitted = sm.Logit(frame["d"], terms).fit(disp=0)
    np.testing.assert_allclose(logit["estimate"], fitted.params, atol=1e-4)
    np.testing.assert_allclose(logit["se"], fitted.bse, rtol=1e-3)
    np.testing.assert_allclose(logit[["lower", "upper"]], fitted.conf_int(), atol=2e-3)

    x, d = frame[["(intercept)", "a", "b", "c"]].to_numpy(), frame["d"].to_numpy()
    balancing = root(lambda b: (d / expit(x @ b) - (1 - d) / expit(-x @ b)) @ x, np.zeros(4)).x
    agreement = tables["score_agreement"].set_index("score")
    expected = np.corrcoef(fitted.predict(), expit(x @ balancing))[0, 1]
    assert agreement.at["stepwise logit", "covariate balancing"] == pytest.approx(
        expected, abs=1e-4
    )


def test_the_table_is_of_the_runs_own_logit_and_counts_the_trimmed(frame):
    learner = catebench.nuisance_learner("logit", max_second_order=0, linear=0.0, n_trees=20)
    design = registry().build("design", "observed", trim=True)
    tables = analyse(
        study_of(frame), ["propensity"], "zero", design, learner=learner
    ).findings.tables
    assert set(tables["logit"]["term"]) == {"(intercept)", "a", "b", "c"}
    score = sm.Logit(frame["d"], sm.add_constant(frame[["a", "b", "c"]])).fit(disp=0).predict()
    treated, control = score[frame["d"] == 1], score[frame["d"] == 0]
    trimmed = [(treated > control.max()).sum(), (control < treated.min()).sum()]
    assert list(tables["common_support"]["before"]) == [len(treated), len(control)]
    assert list(tables["common_support"]["trimmed"]) == trimmed
    assert list(tables["overlap"][["treated", "controls"]].sum()) == pytest.approx([1, 1])


def test_the_overlap_is_of_an_estimate_also_where_the_propensity_is_declared(frame):
    tables = analyse(
        study_of(frame, propensity=0.5, skip_checks="all"), ["propensity"], "zero"
    ).findings.tables
    overlap = tables["overlap"]
    assert overlap["from"] @ (overlap["treated"] - overlap["controls"]) > 0.1
