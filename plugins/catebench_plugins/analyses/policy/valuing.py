"""The value of a rule on rows that did not choose it."""

from dataclasses import dataclass, replace

import numpy as np

from catebench import Estimate
from catebench.inference.scores import Score

AT_RANDOM = "treating at random"


@dataclass(frozen=True, eq=False)
class Choices:
    """Each row's chance of each treated arm, from a rule that never saw the row's fold."""

    chances: np.ndarray
    fold: np.ndarray  # -1 for the rows that were only learned from

    def shares(self, population: np.ndarray) -> np.ndarray:
        weight = population * (self.fold >= 0)
        return weight @ self.chances / (weight.sum() or 1)

    def gains(self, scores: list[Score], rivals: dict[str, np.ndarray]) -> dict[str, Estimate]:
        """Over each rival, which gives everyone the same chances, and over chance itself.

        What picking the right rows adds comes from the judged rows. What treating more or fewer
        adds is an average effect, which all rows estimate.
        """
        population = scores[0].population
        picking, shares = np.zeros_like(self.chances), self.shares(population)
        for held in np.unique(self.fold[self.fold >= 0]):
            own = self.chances[rows := self.fold == held]
            picking[rows] = own - np.average(own, 0, population[rows] + 1e-12)
        picking[np.abs(picking) < 1e-9] = 0
        picking /= population @ (self.fold >= 0) or 1
        return {
            name: _combined(scores, picking + (shares - theirs).round(9) / population.sum())
            for name, theirs in (rivals | {AT_RANDOM: shares}).items()
        }


def _combined(scores: list[Score], factors: np.ndarray) -> Estimate:
    """The sum over the arms of their scores, each times its column of `factors`."""
    size = np.abs(factors).sum(axis=1)
    mix = factors.T / np.where(size > 0, size, 1)
    parts = np.array([(score.values, score.residual, score.noise) for score in scores])
    values, residual, noise = np.einsum("an,apn->pn", mix, parts)
    return replace(scores[0], values=values, noise=noise).combination(size, residual)
