"""The measures of accuracy that papers on CATE estimators report."""

from catebench import Measure, Replication
from catebench.stats.averages import weighted_mean


class Pehe(Measure):
    """Root PEHE and the absolute error of the mean prediction, out of and in sample."""

    def measure(self, replication: Replication) -> dict[str, float]:
        draw, found = replication.draw, {}
        for ending, effects, truth, weight in [
            ("", replication.effects, draw.truth, draw.judged.weight),
            ("_in", replication.in_sample, draw.sample_truth, draw.sample.weight),
        ]:
            if effects is not None and truth is not None:
                found[f"pehe{ending}"] = weighted_mean((effects - truth) ** 2, weight) ** 0.5
                found[f"ate_error{ending}"] = abs(weighted_mean(effects - truth, weight))
        return found


class PolicyRisk(Measure):
    """One less the mean outcome if those with a positive prediction are treated.

    After Shalit, Johansson and Sontag (2017). Without a truth, the doubly robust score stands in
    for it, and only an outcome between 0 and 1 is measured. Where lower is better, those with a
    negative prediction are treated, and the risk is the mean outcome itself.
    """

    def measure(self, replication: Replication) -> dict[str, float]:
        sample, truth = replication.draw.judged, replication.draw.truth
        d, y, sign = sample.treatment, sample.outcome, replication.draw.study.sign
        is_chosen = sign * replication.effects > 0
        if sample.take_up is not None:
            return {}
        if truth is not None:
            outcome = y + (is_chosen - d) * truth
        elif y.min() >= 0 and y.max() <= 1:
            residual = (1 - d) * (y - sample.outcome_0) / (1 - sample.propensity)
            outcome = sample.outcome_0 + residual + is_chosen * sample.dr_score
        else:
            return {}
        mean = weighted_mean(outcome, sample.weight)
        return {"policy_risk": 1 - mean if sign > 0 else mean}
