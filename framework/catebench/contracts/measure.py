"""A measure scores one replication, and is the only plugin that sees the truth."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from catebench.contracts.design import Draw
from catebench.contracts.held_out import Split
from catebench.core.configurable import Configurable


@dataclass(frozen=True, eq=False)
class Replication:
    """One estimator on one draw.

    Attributes:
        draw: The samples and their truths.
        effects: The prediction for each row of `draw.judged`, from a model that never saw it.
        std: Their standard errors, if the estimator gives any.
        in_sample: The model's predictions for its own training rows, where their truth is known.
        splits: The repeated splits of the training sample. They are fitted on first use.
        is_monte_carlo: False on observed data, which are measured once.
    """

    draw: Draw
    effects: np.ndarray
    std: np.ndarray | None
    in_sample: np.ndarray | None
    splits: Iterable[Split]
    is_monte_carlo: bool


class Measure(Configurable):
    """Turns each replication into numbers. Write `measure(replication)`."""

    def measure(self, replication: Replication) -> dict[str, float]:
        """A run reports each number's mean over the replications, and its error as `NAME_se`."""
        raise NotImplementedError
