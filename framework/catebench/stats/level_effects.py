"""The effects of a category's many small levels, shrunk as far as their noise demands."""

import numpy as np
import pandas as pd

_DIFFERENCE = np.array([-1.0, 1.0])


class LevelEffects:
    """Each level has a random mean in each arm, and their difference is its effect.

    The covariance of those two means comes from pairs of different clusters in one level, and
    the effects are best linear predictions. `is_real` says whether they vary beyond chance.
    """

    def __init__(
        self,
        level: np.ndarray,
        treatment: np.ndarray,
        residual: np.ndarray,
        weight: np.ndarray,
        cluster: np.ndarray,
    ) -> None:
        self._level, self._cell = level, pd.factorize(cluster * (level.max() + 1) + level)[0]
        weights = weight[:, None] * np.column_stack([1 - treatment, treatment])
        centred = residual[:, None] - residual @ weights / weights.sum(axis=0)
        size, total = (_sums(self._cell, values) for values in (weights, weights * centred))
        of_cell = np.zeros(len(size), int)
        of_cell[self._cell] = level
        # A cluster's rows in one level and arm count as one observation.
        self._cells = np.stack([size, size**2, total], axis=1)
        self._levels = _sums(of_cell, self._cells)

        def pairs(values: np.ndarray) -> np.ndarray:
            return _outer(_sums(of_cell, values)) - _sums(of_cell, _outer(values))

        parts = pairs(total) / np.maximum(pairs(size).sum(axis=0), 1e-12)
        spread = parts @ _DIFFERENCE @ _DIFFERENCE
        self.is_real = bool(spread.sum() > 2.5 * np.sqrt(len(spread)) * spread.std() > 0)
        sizes, vectors = np.linalg.eigh(parts.sum(axis=0))
        self._covariance = (vectors * sizes.clip(0)) @ vectors.T
        overall = (total**2).sum(axis=0) / (size**2).sum(axis=0)
        self._noise = np.maximum(overall - np.diag(self._covariance), 0.01 * overall.max())

    def predict(self, level: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Each row's effect and its variance. None stands for the training rows, each without its
        cluster."""
        if level is None:
            sums = self._levels[self._level] - self._cells[self._cell]
        else:
            is_seen = level < len(self._levels)
            sums = self._levels[level * is_seen] * is_seen[:, None, None]
        size, squares, total = sums.swapaxes(0, 1)
        scale = np.where(size > 1e-9, size / np.maximum(squares, 1e-18) / self._noise, 0)
        learned = np.eye(2) + self._covariance * (scale * size)[:, None]
        left = _DIFFERENCE @ np.linalg.solve(learned, self._covariance[None])
        return (left * scale * total).sum(axis=1), left @ _DIFFERENCE


def _sums(group: np.ndarray, values: np.ndarray) -> np.ndarray:
    sums = np.zeros((group.max() + 1, *values.shape[1:]))
    np.add.at(sums, group, values)
    return sums


def _outer(values: np.ndarray) -> np.ndarray:
    return values[:, :, None] * values[:, None]
