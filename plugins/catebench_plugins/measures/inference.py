"""Whether the intervals and the test of an observed run would hold on a design's data."""

from dataclasses import replace

import numpy as np

from catebench import Estimate, Measure, Replication
from catebench.core.setting_checks import require_count
from catebench.inference.constant_effect import evidence
from catebench.inference.estimands import ESTIMANDS, leading_estimand
from catebench.inference.scores import Score
from catebench.inference.targeting import Targeting
from catebench.inference.terms import covariate_terms


class Inference(Measure):
    """How often the 95% intervals cover, and the test of heterogeneity rejects at 5%.

    Each training sample is analysed as if it were the observed data, which refits the estimator
    twice for each of the `splits`. An interval's target is the true effect of the rows behind it.
    """

    def __init__(self, groups: int = 4) -> None:
        self.groups = groups

    def check_settings(self) -> None:
        require_count("measure.inference.groups", self.groups, 2, 20)

    def measure(self, replication: Replication) -> dict[str, float]:
        if not replication.is_monte_carlo:
            return {}
        draw, splits = replication.draw, list(replication.splits)
        sample, truth = draw.sample, draw.sample_truth
        subgroups = draw.study.baseline_subgroups(sample)
        p = evidence(sample, splits, covariate_terms(sample), subgroups)["p"].iloc[-1]
        found = {"heterogeneity_rejects": float(p < 0.05)}
        if truth is None or sample.take_up is not None:
            return found
        for name in ("ate", "att"):
            score = ESTIMANDS[name].score(sample)
            found[f"{name}_coverage"] = _covers(score.average(), _exact(score, truth).average())
        score = leading_estimand(sample).score(sample)
        noisy, exact = (
            Targeting(one, splits, self.groups) for one in (score, _exact(score, truth))
        )
        covered = [_covers(noisy.group(g), exact.group(g)) for g in range(self.groups)]
        return found | {"group_coverage": float(np.mean(covered))}


def _exact(score: Score, truth: np.ndarray) -> Score:
    return replace(score, values=score.mass * truth)


def _covers(estimate: Estimate, target: Estimate) -> float:
    return float(abs(estimate.value - target.value) <= estimate.margin())
