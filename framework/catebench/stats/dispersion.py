"""Whether the treated share differs between the levels of a column as chance would have it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

_CAP = 3.0  # on what one pair of levels adds, so that a single jump is no pattern
_OVERLAP = 1.5  # Each level is in two pairs, which raises the variance of their sum by half.


@dataclass(frozen=True)
class Dispersion:
    """Each level is compared with the next, so a smooth trend along a number does not count.

    The first three are z statistics, which are large where the shares...
    """

    over: float  # differ more than under independent assignment
    under: float  # differ less, as in matched pairs
    with_outcome: float  # go with the levels' outcomes
    pure: float  # Of an arm's units, the share in levels that hold no other arm; the lower of two.
    mixed: float  # the share of units in levels that hold both arms
    alone: float  # the share of units that have a level to themselves

    @classmethod
    def of(
        cls, level: np.ndarray, treatment: np.ndarray, expected: Any, outcome: np.ndarray
    ) -> Self:
        """`expected` is the declared probability of treatment, or any constant."""
        kept = np.bincount(level) > 1

        def sums(values: np.ndarray) -> np.ndarray:
            return np.bincount(level, values)[kept]

        def paired(values: np.ndarray) -> np.ndarray:
            return values[1:] + values[:-1]

        size, treated, surplus = sums(np.ones(len(level))), sums(treatment), treatment - expected
        is_mixed = (treated > 0) & (treated < size)
        in_pure = treated[~is_mixed].sum(), (size - treated)[~is_mixed].sum()
        pure = min(in_pure[0] / treatment.sum(), in_pure[1] / (1 - treatment).sum())

        # Under random assignment, each `excess` has mean 0 and a variance of about 1.
        total, step = paired(size), np.diff(sums(surplus) / size)
        variance = (paired(sums(surplus**2)) - paired(sums(surplus)) ** 2 / total) / (total - 1)
        precision, varies = size[1:] * size[:-1] / total, variance > 1e-12
        excess = (precision * step**2 / np.where(varies, variance, 1) - 1) / np.sqrt(2)
        rarer = np.minimum(paired(treated), total - paired(treated))
        could_differ = varies & (np.minimum(size[1:], size[:-1]) * rarer >= total)

        within = (treated * (1 - treated / size)).sum()
        effect = (sums(treatment * outcome) - treated / size * sums(outcome)).sum() / (within or 1)
        products = precision * step * np.diff((sums(outcome) - effect * treated) / size)
        return cls(
            _z(np.minimum(excess[varies], _CAP)),
            -_z(excess[could_differ]),
            abs(products.sum()) / (np.sqrt(_OVERLAP * products @ products) or 1) * (within > 0),
            pure,
            size[is_mixed].sum() / len(level),
            1 - size.sum() / len(level),
        )


def _z(terms: np.ndarray) -> float:
    return float(terms.sum() / np.sqrt(_OVERLAP * max(len(terms), 1)))
