"""Whose effect is meant. An estimand is a score on a sample and its nuisances."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from catebench.data.sample import MAX_RELATIVE_WEIGHT, Sample
from catebench.inference.scores import Score
from catebench.stats.averages import weighted_mean

# An effect is taken as identified while at most this share of its population lacks counterparts.
MAX_UNSUPPORTED = 0.02


@dataclass(frozen=True)
class Estimand:
    words: str
    score: Callable[[Sample], Score]
    # The share of its population whose estimated propensity is too near 0 or 1 to compare arms.
    unsupported: Callable[[Sample], float]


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
    return Score(d * y, d**2, d, sample.weight, sample.cluster)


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
    "ate": Estimand("average effect", _everyone, lambda s: _unsupported(s, (0, 1), s.weight)),
    "att": Estimand(
        "average effect on the treated",
        _treated,
        lambda s: _unsupported(s, (0,), s.weight * s.treatment),
    ),
    "ato": Estimand("average effect where the arms overlap", _overlap, lambda s: 0.0),
}


def unsupported_shares(sample: Sample) -> dict[str, float]:
    return {f"{name}_unsupported": one.unsupported(sample) for name, one in ESTIMANDS.items()}


def identified(shares: Mapping[str, float]) -> str:
    """The first estimand that the data identify, given the `unsupported_shares`."""
    return next(name for name in ESTIMANDS if shares[f"{name}_unsupported"] <= MAX_UNSUPPORTED)


def leading_estimand(sample: Sample) -> Estimand:
    return ESTIMANDS[identified(unsupported_shares(sample))]
