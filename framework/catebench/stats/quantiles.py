"""Weighted distribution functions, quantiles and ranks."""

import numpy as np


class Distribution:
    def __init__(self, values: np.ndarray, weight: np.ndarray) -> None:
        order = np.argsort(values)
        self.values = values[order]
        running = np.cumsum(weight[order])
        self._share = np.append(0, running / running[-1])

    def cdf(self, points: np.ndarray | float) -> np.ndarray:
        """The share at or below each point."""
        return self._share[np.searchsorted(self.values, points, side="right")]

    def below(self, points: np.ndarray | float) -> np.ndarray:
        """The share strictly below each point."""
        return self._share[np.searchsorted(self.values, points, side="left")]

    def quantile(self, shares: np.ndarray | float) -> np.ndarray:
        """The smallest value with at least each share at or below it."""
        return self.values[np.searchsorted(self._share[1:], np.asarray(shares) - 1e-12)]


def weighted_ranks(values: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Ranks between 0 and 1. Ties share their middle rank."""
    position = np.unique(values, return_inverse=True)[1]
    reached = np.append(0, np.cumsum(np.bincount(position, weight)))
    return (reached[position] + reached[position + 1]) / (2 * reached[-1])


def quantile_groups(values: np.ndarray, weight: np.ndarray, count: int) -> np.ndarray:
    """Groups of about equal weight, from 0 up. Ties stay together, so some may be empty."""
    return np.minimum((weighted_ranks(values, weight) * count).astype(int), count - 1)


def roundest_between(low: float, high: float) -> float:
    """It divides rows as a cut at either does, whose digits would give a unit's value away."""
    middle = low / 2 + high / 2
    rounded = (float(f"{middle:.{digits}g}") for digits in range(1, 16))
    return next((value for value in rounded if low < value < high), middle)
