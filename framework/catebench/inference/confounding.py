"""How much hidden confounding an estimate can bear (Chernozhukov, Cinelli and others 2022).

A confounder that explains the share c_y of the outcome's remaining variance, and c_d of that of the
weights on the two arms, moves the estimate by at most sqrt(c_y c_d / (1 - c_d)) sigma nu.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from catebench.data.sample import Sample
from catebench.inference.estimands import Estimand
from catebench.inference.estimate import Estimate
from catebench.stats.averages import weighted_mean


class Confounding:
    """For an estimand among some rows."""

    def __init__(self, sample: Sample, estimand: Estimand, rows: Any = slice(None)) -> None:
        self._score = score = estimand.score(sample).take(rows)
        fitted = np.where(sample.treatment, sample.outcome_1, sample.outcome_0)
        errors, mass = (sample.outcome - fitted)[rows] ** 2, weighted_mean(score.mass, score.weight)
        squares = (2 * estimand.noise_effect(sample)[rows] - score.noise**2) / mass**2
        if weighted_mean(squares, score.weight) <= 0:  # Extreme weights; the plain mean is larger.
            squares = (score.noise / mass) ** 2
        self.sigma_2, self.nu_2 = (weighted_mean(v, score.weight) for v in (errors, squares))
        self._scale = np.sqrt(self.sigma_2 * self.nu_2)
        moved = self.nu_2 * (errors - self.sigma_2) + self.sigma_2 * (squares - self.nu_2)
        self._values = score.mass * self._scale + mass * moved / (2 * self._scale or 1)
        self.estimate = score.average()

    def bound(self, strength: float) -> Estimate:
        """The estimate plus `strength` times sigma nu, with the error of all three."""
        return replace(self._score, values=self._score.values + strength * self._values).average()

    def robustness(self, level: float | None = None) -> float:
        """The c_y = c_d at which a bound reaches zero or, with a `level`, its interval does."""
        from scipy.optimize import brentq

        if not self._scale:
            return 1.0
        sign, most = np.sign(self.estimate.value), abs(self.estimate.value) / self._scale

        def clearance(strength: float) -> float:
            bound = self.bound(-sign * strength)
            return sign * bound.value - bound.margin(level or 0)

        if level is not None:
            most = (
                brentq(clearance, 0, most, xtol=1e-6) if clearance(0) > 0 > clearance(most) else 0
            )
        return float((np.sqrt(most**4 + 4 * most**2) - most**2) / 2)

    def strength_of(self, short: Confounding) -> tuple[float, float]:
        """c_y and c_d of what the `short` model leaves out."""
        gains = (short.sigma_2 - self.sigma_2) / (self.sigma_2 or 1), 1 - short.nu_2 / self.nu_2
        return float(np.clip(gains[0], 0, 1)), float(np.clip(gains[1], 0, 0.99))


def strength(outcome_share: float, treatment_share: float) -> float:
    return float(np.sqrt(outcome_share * treatment_share / (1 - treatment_share)))
