"""Outcomes that were lost, and what can be said in spite of them (Lee 2009)."""

import numpy as np

from catebench.data.assignment import Assignment
from catebench.data.sample import Sample
from catebench.inference.estimate import Estimate
from catebench.inference.scores import Score
from catebench.stats.quantiles import Distribution


class Attrition:
    """Each arm is weighted to the whole population."""

    def __init__(self, assigned: Assignment, sample: Sample) -> None:
        d, e = assigned.treatment, 0.5 if assigned.propensity is None else assigned.propensity
        self._assigned, self._is_seen = assigned, ~np.isnan(assigned.outcome)
        self._weight = assigned.weight / np.where(d, e, 1 - e)
        # An estimated propensity exists only for rows with an outcome, so it reweights those.
        if assigned.propensity is None:
            position = np.searchsorted(assigned.rows, sample.rows)
            for arm in (sample.treatment == 1, sample.treatment == 0):
                total = self._weight[position[arm]].sum()
                self._weight[position[arm]] = (
                    total * sample.arm_weight[arm] / sample.arm_weight[arm].sum()
                )

    def lost_share(self, arm: int) -> Estimate:
        return self._mean(1.0 * ~self._is_seen, self._assigned.treatment == arm)

    def difference(self) -> Estimate:
        """The treated arm's lost share less the controls'."""
        return self.lost_share(1).less(self.lost_share(0))

    def bounds(self) -> tuple[Estimate, Estimate]:
        """On the effect among those whose outcome would be seen in either arm.

        The arm that lost fewer drops as many more: its highest outcomes, or its lowest.
        """
        d, seen = self._assigned.treatment, self._is_seen
        y, lost = np.nan_to_num(self._assigned.outcome), [self.lost_share(arm) for arm in (0, 1)]
        fuller = int(lost[1].value < lost[0].value)
        own, rate, other = (
            d == fuller,
            1 - lost[1 - fuller].value,
            self._mean(y, seen & (d != fuller)),
        )
        kept = rate / (1 - lost[fuller].value)
        distribution, ends = Distribution(y[own & seen], self._weight[own & seen]), []
        for share, clip in [(kept, np.minimum), (1 - kept, np.maximum)]:
            cut = float(distribution.quantile(share))
            beyond = self._mean(seen * clip(y - cut, 0), own)
            parts = (1 / rate, beyond), (beyond.value / rate**2, lost[1 - fuller]), (-1, other)
            influence = sum(factor * np.asarray(part.influence) for factor, part in parts)
            value = (cut + beyond.value / rate - other.value) * (1 if fuller else -1)
            ends.append(Estimate(value, float(np.linalg.norm(influence)), min(beyond.df, other.df)))
        return (ends[0], ends[1]) if fuller else (ends[1], ends[0])

    def _mean(self, values: np.ndarray, rows: np.ndarray) -> Estimate:
        mass = 1.0 * rows
        return Score(values * mass, mass, mass, self._weight, self._assigned.cluster).average()
