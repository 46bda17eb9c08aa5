"""A design turns a study into the samples that estimators are fitted and judged on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from catebench.core.configurable import Configurable
from catebench.data.sample import Sample
from catebench.data.study import Study


@dataclass(frozen=True, eq=False)
class Draw:
    """One replication of a design.

    Attributes:
        study: What `sample.rows` points into, and the source of labels.
        sample: The rows to fit on.
        validation: The rows to judge on. Without it, the training rows are predicted held out.
        truth: The true effect of each judged row, where it is known.
        training_truth: Beside a validation sample, that of each training row.
    """

    study: Study
    sample: Sample
    validation: Sample | None = None
    truth: np.ndarray | None = None
    training_truth: np.ndarray | None = None

    @property
    def judged(self) -> Sample:
        return self.sample if self.validation is None else self.validation

    @property
    def sample_truth(self) -> np.ndarray | None:
        """The true effect of each row of `sample`, where it is known."""
        return self.truth if self.validation is None else self.training_truth

    def with_covariates(self, names: list[Any]) -> Draw:
        validation = None if self.validation is None else self.validation.with_covariates(names)
        return replace(self, sample=self.sample.with_covariates(names), validation=validation)


@dataclass(frozen=True, eq=False)
class DesignInput:
    """What a design starts from."""

    study: Study | None  # None for a design that uses no data
    seed: int
    # Gives a sample the sweep's nuisance learner and cache, and a seed for the scope that follows.
    adopt: Callable[..., Sample]


class Design(Configurable):
    """Turns a study into the samples that estimators are fitted and judged on. Write `prepare`.

    Attributes:
        uses_data: False for a design that makes its own data.
        default_replications: How many draws a Monte Carlo takes unless told otherwise.
        max_replications: How many it has, if there is an end to them.
        is_monte_carlo: Whether each replication is new data, so that the spread between them is
            sampling error. Any other design is drawn once.
        is_simulated: Whether another seed gives a Monte Carlo other data, with a planted truth.
            If not, tuning never sees its truth, and more seeds do not narrow its errors.
    """

    uses_data = True
    default_replications = 20
    max_replications: int | None = None
    is_monte_carlo = True
    is_simulated = True

    def prepare(self, setting: DesignInput) -> Callable[[int], Draw]:
        """The function from a replication's number to its draw.

        A draw may depend on the seed and that number only. Where all draws judge the same units
        against the same truth, the `accuracy` table also has each unit's bias and spread.
        """
        raise NotImplementedError
