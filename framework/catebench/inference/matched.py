"""Effects by matching on the propensity, within any group of rows."""

from typing import Any

import numpy as np

from catebench.data.sample import Sample
from catebench.inference.estimate import Estimate, thin_arm
from catebench.inference.scores import Score
from catebench.stats.matching import Matches


def matched_estimate(
    sample: Sample,
    rows: Any = slice(None),
    estimand: str = "ate",
    neighbours: int = 4,
    noise: str = "larger",
    adjust: bool = True,
) -> Estimate:
    """The ATE or the effect on the treated (`att`).

    Matches on one score still differ in their covariates, above all in a small group. `adjust`
    takes out what the outcome models make of those differences (Abadie and Imbens 2011).
    """
    d, y, w, cluster = (
        v[rows] for v in (sample.treatment, sample.outcome, sample.weight, sample.cluster)
    )
    if reason := thin_arm(d, cluster):
        return Estimate(reason=reason)
    predicted = np.zeros(len(d))
    if adjust:
        control, treated = sample.outcome_0[rows], sample.outcome_1[rows]
        y, predicted = y - np.where(d, treated, control), treated - control
    matches, mass = Matches(sample.matching_score[rows], d, w, neighbours), d ** (estimand == "att")
    value, se, influence = matches.estimate(y, cluster, w * mass, noise, predicted)
    # The degrees of freedom are those of the same estimate as a weighted mean.
    use = (2 * d - 1) * (mass + matches.use(w * mass) / w)
    as_mean = Score(use * (y - y.mean()) + mass * predicted, mass, use, w, cluster).average()
    return Estimate(value, se, as_mean.df, influence=influence)
