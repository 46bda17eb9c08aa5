"""With an instrument Z, the effect on compliers as a problem that estimators already know.

Let b be the overall effect on compliers and c(x) their share. The instrument's effect on Y - b D
is c(x) (effect(x) - b). So an error in c(x) distorts only the departures from b (Syrgkanis and
others 2019).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from catebench.stats.averages import weighted_mean

LEAST_SHARE = 0.1  # of the overall share of compliers, for any row's


@dataclass(frozen=True, eq=False)
class Compliers:
    effect: float  # b
    share: np.ndarray  # c(x); it is negative if the instrument lowers take-up
    take_up_0: np.ndarray  # E[D | controls, Z = 0]
    take_up_1: np.ndarray
    take_up_score: np.ndarray  # the doubly robust score of the instrument's effect on D

    @classmethod
    def of(
        cls, outcome_score: np.ndarray, take_up: tuple[np.ndarray, ...], weight: np.ndarray
    ) -> Self:
        """`take_up` has the last three fields."""
        overall = weighted_mean(take_up[2], weight) or 1e-12
        relative = np.maximum((take_up[1] - take_up[0]) / overall, LEAST_SHARE)
        share = overall * relative / weighted_mean(relative, weight)
        return cls(weighted_mean(outcome_score, weight) / overall, share, *take_up)

    def take(self, rows: np.ndarray) -> Compliers:
        arrays = self.share, self.take_up_0, self.take_up_1, self.take_up_score
        return Compliers(self.effect, *(values[rows] for values in arrays))

    def score(self, outcome_score: np.ndarray) -> np.ndarray:
        """Its conditional mean is the effect on the compliers."""
        return self.effect + (outcome_score - self.effect * self.take_up_score) / self.share

    def residuals(
        self, y: np.ndarray, z: np.ndarray, take_up: np.ndarray, propensity: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """From the residuals of Y and Z, two whose local slope is the effect on the compliers."""
        expected = propensity * self.take_up_1 + (1 - propensity) * self.take_up_0
        return y - self.effect * (take_up - expected - self.share * z), self.share * z
