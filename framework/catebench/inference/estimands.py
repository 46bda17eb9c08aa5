"""Whose effect is meant. An estimand is a score on a sample and its nuisances."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from catebench.data.nuisances import MAX_RELATIVE_WEIGHT
from catebench.data.sample import Sample
from catebench.inference.estimate import Estimate, ratio
from catebench.inference.scores import Score
from catebench.stats.averages import weighted_mean

# An effect is taken as identified while at most this share of its population lacks counterparts.
MAX_UNSUPPORTED = 0.02


@dataclass(frozen=True)
class Estimand:
    words: str
    score: Callable[[Sample], Score]
    # The share of its population whose estimated propensity is too near 0 or 1 to compare arms.
    # It is among the rows of a mask.
    unsupported: Callable[[Sample, Any], float]
    # The estimand's own contrast of `noise`, were that the outcome. Sensitivity bounds need it.
    noise_effect: Callable[[Sample], np.ndarray]

    def estimates(
        self, sample: Sample, statistic: Callable[[Score], Sequence[Estimate]]
    ) -> list[Estimate]:
        """Some averages of the score. For compliers, each is a ratio of two such averages."""
        if not (compliers := sample.compliers):
            return list(statistic(self.score(sample)))
        outcome = _everyone(sample.as_assigned)

        @cache
        def combined(a: float, b: float) -> Sequence[Estimate]:
            values = a * outcome.values + b * compliers.take_up_score
            return statistic(replace(outcome, values=values))

        def one(index: int) -> Estimate:
            return ratio(lambda a, b: combined(a, b)[index])

        return [one(index) for index in range(len(combined(1, 0)))]

    def average(self, sample: Sample, rows: Any = slice(None)) -> Estimate:
        return self.estimates(sample, lambda score: [score.take(rows).average()])[0]


def _everyone(sample: Sample) -> Score:
    d, e = sample.treatment, sample.propensity
    noise = (d - e) / (e * (1 - e))
    return Score(sample.dr_score, np.ones(len(d)), noise, sample.weight, sample.cluster)


def _treated(sample: Sample) -> Score:
    """The controls are weighted by their odds, scaled to sum to the treated."""
    d, w = sample.treatment, sample.weight
    e = np.clip(sample.raw_propensity, 1e-9, sample.propensity)  # Small odds need no bound.
    odds = (1 - d) * e / (1 - e)
    noise, residual = d - odds * (w @ d) / (w @ odds), sample.outcome - sample.outcome_0
    return Score(
        noise * (residual - weighted_mean(residual, w * odds)), d, noise, w, sample.cluster
    )


def _overlap(sample: Sample) -> Score:
    """Each row counts by e(1 - e), so no weight is inverted (Li, Morgan and Zaslavsky 2018)."""
    e = sample.raw_propensity.clip(1e-9, 1 - 1e-9)
    d, y = sample.treatment - e, sample.outcome - e * sample.outcome_1 - (1 - e) * sample.outcome_0
    y, d = sample.complier_residuals(y, d)
    return Score(d * y, d**2, d, sample.weight, sample.cluster)


def _compliers(sample: Sample) -> Score:
    """Each row counts by its estimated share of compliers."""
    assert sample.compliers is not None
    share, assigned = np.abs(sample.compliers.share), _everyone(sample.as_assigned)
    return replace(assigned, values=share * sample.dr_score, mass=share)


def _unsupported(sample: Sample, needs: Sequence[int], weight: np.ndarray) -> float:
    """The share of a population that has next to no counterparts in the arms that it `needs`.

    That is where a propensity had to be bounded. A learner can also stop just short of the bound,
    so where a third of the population is near it, those count too.
    """
    if sample.known_propensity is not None:
        return 0.0
    e, share = sample.raw_propensity, sample.treated_share
    plenty = np.min([e / share if arm else (1 - e) / (1 - share) for arm in needs], axis=0)
    beyond, near = (
        weighted_mean(plenty * limit < 1, weight) for limit in (MAX_RELATIVE_WEIGHT, 10)
    )
    return near if near > 1 / 3 else beyond


# In the order in which a headline prefers them.
ESTIMANDS = {
    "ate": Estimand(
        "average effect",
        _everyone,
        lambda s, rows: _unsupported(s, (0, 1), s.weight * rows),
        lambda s: 1 / (s.propensity * (1 - s.propensity)),
    ),
    "att": Estimand(
        "average effect on the treated",
        _treated,
        lambda s, rows: _unsupported(s, (0,), s.weight * s.treatment * rows),
        lambda s: s.treatment / (1 - s.propensity),
    ),
    "ato": Estimand(
        "average effect where the arms overlap",
        _overlap,
        lambda s, rows: 0.0,
        lambda s: (s.treatment - s.raw_propensity) ** 2,
    ),
}
COMPLIERS = replace(ESTIMANDS["ate"], words="average effect on compliers", score=_compliers)


def unsupported_shares(sample: Sample) -> dict[str, float]:
    return {f"{name}_unsupported": one.unsupported(sample, True) for name, one in ESTIMANDS.items()}


def identified(shares: Mapping[str, float]) -> str:
    """The first estimand that the data identify, given the `unsupported_shares`."""
    return next(name for name in ESTIMANDS if shares[f"{name}_unsupported"] <= MAX_UNSUPPORTED)


def leading_estimand(sample: Sample) -> Estimand:
    if sample.take_up is not None:
        return COMPLIERS
    return ESTIMANDS[identified(unsupported_shares(sample))]
