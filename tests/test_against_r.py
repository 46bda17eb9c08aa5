"""Values from grf 2.6.1 and Matching 4.10, as benchmarks/references.R prints them."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from catebench import HeldOut, NuisanceLearner
from catebench.core.registry import registry
from catebench.evaluation.measures import sample_measures
from catebench.inference.targeting import Targeting
from catebench.stats.matching import matched_estimate
from catebench_plugins.analyses.effects.heterogeneity import Heterogeneity
from helpers import study_of

i = np.arange(1, 401)
a, b, d = np.sin(i), np.cos(3 * i), 1.0 * (np.sin(7 * i) > 0.2)
y, e, m = b + d * (1 + a) + np.sin(11.0 * i**2), 0.45 + 0.1 * b, 0.9 * b + 0.4
tau, weight, cluster = 0.8 + 0.7 * a + 0.2 * np.sin(5 * i), 1 + i % 3, (i - 1) // 4


class AsInGrf(NuisanceLearner):
    def predict_held_out(self, sample, target, weight, seed):
        arms = set(d[weight > 0])
        return m if len(arms) == 2 else m + (arms.pop() - e) * tau


@pytest.fixture(scope="module")
def held_out():
    frame = pd.DataFrame({"a": a, "b": b, "d": d, "y": y, "e": e, "w": weight, "id": cluster})
    study = study_of(frame, covariates=["a", "b"], propensity="e", weight="w", cluster="id")
    return HeldOut(study, study.sample.refitted(learner=AsInGrf()), tau)


def test_the_average_effect(held_out):
    measures = sample_measures(held_out.sample)
    assert [measures["ate"], measures["ate_se"]] == pytest.approx([0.9156803853, 0.0895546589])


def test_calibration_and_projection(held_out):
    tables = Heterogeneity().run(held_out).tables
    assert list(tables["calibration"]["estimate"]) == pytest.approx([1.1282976042, 1.2659996278])
    assert list(tables["calibration"]["se"]) == pytest.approx([0.1014493373, 0.1623169176])
    assert list(tables["projection"]["estimate"]) == pytest.approx(
        [0.912515789, 0.969619371, -0.069015161]
    )
    assert list(tables["projection"]["se"]) == pytest.approx(
        [0.0855851222, 0.1315435126, 0.1290090573]
    )


def test_autoc_qini_and_toc_with_ties(held_out):
    def targeting(weights):
        return Targeting(tau.round(1), held_out.sample.dr_score, weights, np.array([0.25, 0.5]))

    expected = [0.4432702742, 0.1826536414, 0.7943286148, 0.6309222529]
    assert list(targeting(np.ones(400)).estimate()) == pytest.approx(expected)
    assert targeting(weight).estimate()[0] == pytest.approx(0.4486479171, rel=2e-3)
    errors = targeting(np.ones(400)).errors(cluster, np.random.default_rng(0))
    assert list(errors[:2]) == pytest.approx([0.0703, 0.0226], rel=0.12)


@pytest.mark.parametrize(
    ("estimand", "noise", "expected"),
    [
        ("att", "pooled", (0.958166925244, 0.138314191722)),
        ("att", "local", (0.958166925244, 0.127426146767)),
        ("ate", "pooled", (0.756957114933, 0.126182742240)),
        ("ate", "local", (0.756957114933, 0.118329726021)),
    ],
)
def test_matching_with_many_ties(estimand, noise, expected):
    estimate = matched_estimate((a + d / 2).round(1), d, y, np.ones(400), i, estimand, noise=noise)
    assert (estimate.value, estimate.se) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("estimand", "noise", "expected"),
    [
        ("att", "larger", (1595.724909354, 725.852472985)),  # Match(M = 4)
        ("ate", "larger", (-7122.74727210, 3097.43659743)),
        ("att", "local", (1595.724909354, 660.805870848)),  # Match(M = 4, Var.calc = 4)
        ("ate", "local", (-7122.74727210, 2113.97432335)),
    ],
)
def test_matching_on_nsw_against_cps(estimand, noise, expected):
    sample = registry().build("data", "cps").sample
    score = (
        sm.Logit(sample.treatment, sm.add_constant(sample.x)).fit(disp=0).fittedvalues.to_numpy()
    )
    columns = sample.treatment, sample.outcome, sample.weight, sample.cluster
    estimate = matched_estimate(score, *columns, estimand, noise=noise)
    assert (estimate.value, estimate.se) == pytest.approx(expected)
