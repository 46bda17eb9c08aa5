"""Nearest-neighbour matching on one score, with replacement and with ties kept.

In one dimension a unit's matches are a run of the other arm's sorted scores, so all sums over
matches are differences of running sums.
"""

from typing import Any

import numpy as np
import pandas as pd

from catebench.stats.averages import weighted_mean
from catebench.stats.quantiles import quantile_groups

# Squared distances within this many variances of the score are ties, as in R's Matching.
TIE_TOLERANCE = 1e-5


class _Runs:
    """For each seeker, the run of the pool that holds its nearest neighbours.

    Both come in the order of their scores, in which the searches stay in the cache.
    """

    def __init__(
        self, score: np.ndarray, seekers: np.ndarray, pool: np.ndarray, count: int
    ) -> None:
        self.seekers, self.pool = seekers, pool
        ordered, own, count = score[self.pool], score[seekers], min(count, len(pool))
        padded = np.concatenate([np.full(count, -np.inf), ordered, np.full(count, np.inf)])
        window = np.searchsorted(ordered, own)[:, None] + np.arange(2 * count)
        nearest = np.partition(np.abs(padded[window] - own[:, None]), count - 1)[:, count - 1]
        reach = np.sqrt(nearest**2 + TIE_TOLERANCE * score.var(ddof=1)) + 1e-12
        self.start = np.searchsorted(ordered, own - reach, side="left")
        self.end = np.searchsorted(ordered, own + reach, side="right")

    def gather(self, values: np.ndarray) -> np.ndarray:
        """For each seeker, the sum of its matches' values."""
        running = np.append(0, np.cumsum(values[self.pool]))
        return running[self.end] - running[self.start]

    def scatter(self, values: np.ndarray) -> np.ndarray:
        """For each unit of the pool, the sum of the values of the seekers that it serves."""
        size = len(self.pool) + 1
        steps = np.bincount(self.start, values, size) - np.bincount(self.end, values, size)
        return np.cumsum(steps)[:-1]


class Matches:
    """Each unit with its `neighbours` nearest in the other arm, averaged by their weights."""

    def __init__(
        self, score: np.ndarray, treatment: np.ndarray, weight: np.ndarray, neighbours: int = 4
    ) -> None:
        self._score, self._treatment, self._weight = score, treatment, weight
        self._neighbours = neighbours
        order = np.argsort(score)
        self._arms = [order[treatment[order] == arm] for arm in (0, 1)]
        self._runs = [_Runs(score, self._arms[a], self._arms[1 - a], neighbours) for a in (0, 1)]

    def effects(self, outcome: np.ndarray) -> np.ndarray:
        """Each unit's outcome against its matches', as treated less control."""
        outcome = outcome - outcome.mean()
        return (2 * self._treatment - 1) * (outcome - self._mean_of_matches(outcome))

    def use(self, target: np.ndarray, power: int = 1) -> np.ndarray:
        """The weight that each unit lends as a match to units that have the weights `target`."""
        lent = np.empty(len(target))
        for runs in self._runs:
            share = target[runs.seekers] / runs.gather(self._weight)
            lent[runs.pool] = runs.scatter(share**power) * self._weight[runs.pool] ** power
        return np.maximum(lent, 0)

    def estimate(
        self,
        outcome: np.ndarray,
        cluster: np.ndarray,
        target: np.ndarray,
        noise: str,
        known: Any = 0,
    ) -> tuple[float, float, pd.Series | None]:
        """The effect under the weights `target`, Abadie and Imbens's (2006) error, and with
        clusters each one's part in it. `known` is a part of each effect that the outcome lacks.

        The error needs the outcome's `noise`. A `pooled` one is wrong where it differs between
        units, and a `local` one rests on a few outcomes where matches are reused heavily, so
        `larger` takes the larger error. With clusters, the variance instead sums the linear form
        of Otsu and Rai (2017) over them.
        """
        target, effects = target / target.sum(), self.effects(outcome) + known
        value, lent = weighted_mean(effects, target), self.use(target)
        number, ids = pd.factorize(cluster)
        if len(ids) == len(cluster):
            reuse = lent**2 + 2 * target * lent - self.use(target, power=2)
            pairs = (effects - value) ** 2 + self._spread_of_matches(outcome)
            added = {
                "local": reuse @ self._noise(outcome),
                "pooled": reuse.sum() * (target @ pairs) / 2,
            }
            own = np.sum((target * (effects - value)) ** 2)
            return value, float(np.sqrt(own + added.get(noise, max(added.values())))), None
        control, treated = (self._smooth(outcome, arm, cluster) for arm in self._arms)
        residual = outcome - np.where(self._treatment, treated, control)
        contrast = treated - control + known - weighted_mean(treated - control + known, target)
        terms = target * contrast + (2 * self._treatment - 1) * (target + lent) * residual
        influence = pd.Series(np.bincount(number, terms), ids)
        influence -= influence.mean()
        # Each arm's curve is fitted to its own clusters, which makes their residuals too small.
        fewest = min(len(pd.unique(cluster[arm])) for arm in self._arms)
        influence *= np.sqrt(fewest / (fewest - _knots(fewest)))
        return value, float(np.sqrt((influence**2).sum())), influence

    def _mean_of_matches(self, values: np.ndarray) -> np.ndarray:
        means = np.empty(len(values))
        for runs in self._runs:
            means[runs.seekers] = runs.gather(self._weight * values) / runs.gather(self._weight)
        return means

    def _spread_of_matches(self, outcome: np.ndarray) -> np.ndarray:
        outcome = outcome - outcome.mean()
        return np.maximum(
            self._mean_of_matches(outcome**2) - self._mean_of_matches(outcome) ** 2, 0
        )

    def _noise(self, outcome: np.ndarray) -> np.ndarray:
        """Each unit's outcome variance, among itself and its neighbours in the same arm."""
        outcome, variance = outcome - outcome.mean(), np.empty(len(outcome))
        for arm in self._arms:
            runs = _Runs(self._score, arm, arm, self._neighbours + 1)
            size = runs.end - runs.start
            squares = runs.gather(outcome**2) - runs.gather(outcome) ** 2 / size
            variance[runs.seekers] = np.maximum(squares, 0) / (size - 1)
        return variance

    def _smooth(self, outcome: np.ndarray, arm: np.ndarray, cluster: np.ndarray) -> np.ndarray:
        """One arm's mean outcome at every unit's score, by a line through the means of groups."""
        score, weight = self._score[arm], self._weight[arm]
        group = quantile_groups(score, weight, _knots(len(pd.unique(cluster[arm]))))
        total = np.bincount(group, weight)
        knots = [
            np.bincount(group, weight * v)[total > 0] / total[total > 0]
            for v in (score, outcome[arm])
        ]
        return np.interp(self._score, knots[0], knots[1])


def _knots(clusters: int) -> int:
    return max(round(clusters**0.5 / 2), 1)


def common_support(score: np.ndarray, treatment: np.ndarray) -> np.ndarray:
    """Without the treated above the controls' highest score, or controls below the treated's."""
    treated = treatment == 1
    return np.where(treated, score <= score[~treated].max(), score >= score[treated].min())
