"""Values from grf 2.6.1 and Matching 4.10, as benchmarks/references.R prints them."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from catebench import HeldOut, NuisanceLearner
from catebench.contracts.held_out import Split
from catebench.core.registry import registry
from catebench.evaluation.losses import sample_measures
from catebench.inference.scores import Score
from catebench.inference.targeting import Targeting
from catebench.stats.matching import Matches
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
    study = study_of(
        frame, covariates=["a", "b"], propensity="e", weight="w", cluster="id", skip_checks="all"
    )
    return HeldOut(study, study.sample.refitted(learner=AsInGrf()), tau)


def test_the_average_effect(held_out):
    measures = sample_measures(held_out.sample)
    assert measures["ate"] == pytest.approx(0.9156803853)
    # grf's errors have no correction for unequal clusters; test_scores.py checks ours exactly.
    assert measures["ate_se"] == pytest.approx(0.0895546589, rel=0.005)


def test_calibration_and_projection(held_out):
    tables = Heterogeneity().run(held_out).tables
    calibration, projection = tables["calibration"], tables["projection"]
    assert calibration.at[1, "estimate"] == pytest.approx(1.2659996278)
    assert calibration.at[0, "estimate"] == pytest.approx(1.1282976042, rel=0.02)
    assert calibration.at[1, "se"] == pytest.approx(0.1623169176, rel=0.01)
    assert list(projection["estimate"]) == pytest.approx([0.912515789, 0.969619371, -0.069015161])
    assert list(projection["se"]) == pytest.approx([0.08558512, 0.13154351, 0.12900906], rel=0.01)


def test_autoc_qini_and_toc_with_ties(held_out):
    def targeting(weights):
        score = Score(held_out.sample.dr_score, np.ones(400), np.ones(400), weights, cluster)
        return Targeting(score, [Split(tau.round(1), np.zeros(400, int))], 4)

    plain = targeting(np.ones(400))
    found = [plain.autoc(), plain.qini(), plain.toc(0.25), plain.toc(0.5)]
    expected = [0.4432702742, 0.1826536414, 0.7943286148, 0.6309222529]
    assert [one.value for one in found] == pytest.approx(expected)
    assert targeting(1.0 * weight).autoc().value == pytest.approx(0.4486479171, rel=2e-3)
    assert [one.se for one in found[:2]] == pytest.approx([0.0703, 0.0226], rel=0.12)


def matched(score, treatment, outcome, estimand, noise):
    ones = np.ones(len(score))
    target = treatment if estimand == "att" else ones
    return Matches(score, treatment, ones).estimate(outcome, ones.cumsum(), target, noise)[:2]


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
    assert matched((a + d / 2).round(1), d, y, estimand, noise) == pytest.approx(expected)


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
    found = matched(score, sample.treatment, sample.outcome, estimand, noise)
    assert found == pytest.approx(expected)
