"""The nuisances of one sample, each fitted when it is first asked for."""

from functools import cached_property
from typing import Any

import numpy as np

from catebench.core.fingerprint import fingerprint
from catebench.core.parallel import threads
from catebench.data.compliers import Compliers

# No row's inverse-propensity weight may exceed this multiple of its arm's under random assignment.
MAX_RELATIVE_WEIGHT = 25


def propensity_bounds(treated_share: float) -> tuple[float, float]:
    return treated_share / MAX_RELATIVE_WEIGHT, 1 - (1 - treated_share) / MAX_RELATIVE_WEIGHT


def doubly_robust(
    y: np.ndarray, d: np.ndarray, e: np.ndarray, control: np.ndarray, treated: np.ndarray
) -> np.ndarray:
    """The score, from the outcome, the treatment, the propensity and each arm's mean."""
    return treated - control + (d - e) / (e * (1 - e)) * (y - np.where(d, treated, control))


class Nuisances:
    """The `sample`'s subsets read their rows from here."""

    def __init__(self, sample: Any) -> None:
        self.sample = sample
        self._values: dict[str, np.ndarray] = {}

    @cached_property
    def key(self) -> str:
        sample = self.sample
        return fingerprint(sample.data_hash, sample.seed, sample.n_folds, sample.learner)

    @cached_property
    def propensity_bounds(self) -> tuple[float, float]:
        if self.sample.known_propensity is not None:
            return 0.0, 1.0
        return propensity_bounds(self.sample.treated_share)

    @cached_property
    def compliers(self) -> Compliers:
        """The take-up is a second outcome of the instrument, under the same propensity."""
        sample, names = self.sample, ("outcome_0", "outcome_1")
        d, e = sample.treatment, self.get("propensity").clip(*self.propensity_bounds)
        taken = Nuisances(sample.refitted(outcome=sample.take_up, take_up=None))
        # The outcome's models come last, so that they are the ones kept for `stacked`.
        take_up, outcome = [taken.get(name) for name in names], [self.get(name) for name in names]
        take_up_score = doubly_robust(sample.take_up, d, e, *take_up)
        outcome_score = doubly_robust(sample.outcome, d, e, *outcome)
        return Compliers.of(outcome_score, (*take_up, take_up_score), sample.weight)

    def get(self, name: str) -> np.ndarray:
        if name == "propensity" and self.sample.known_propensity is not None:
            return self.sample.known_propensity
        if name not in self._values:
            key = fingerprint(self.key, name)
            self._values[name] = self.sample.cache.get(
                key, lambda: {name: self._fit(name)}, by=self.sample.learner
            )[name]
        return self._values[name]

    @threads(None)
    def _fit(self, name: str) -> np.ndarray:
        values = np.asarray(self.sample.learner.fit_nuisance(self.sample, name), dtype=float)
        if values.shape != (len(self.sample),) or not np.isfinite(values).all():
            learner = type(self.sample.learner).__name__
            raise ValueError(f"{learner} must return one finite {name} per row.")
        return values
