"""The many dummies of one category as one column again, which trees search far sooner."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from catebench.contracts.regressor import Problem
from catebench.trees.jit import kernel
from catebench_plugins.regressors.columns import plain

MANY_LEVELS = 20


@dataclass(frozen=True, eq=False)
class Bundles:
    """A bundle is a long run of dummies of which no row has two, whoever made them."""

    place: np.ndarray  # where each column goes
    level: np.ndarray  # its level in a bundle, from 1; or 0 if it stays as it is

    @classmethod
    def of(cls, problem: Problem) -> Self:
        is_dummy, clash = _dummies(plain(problem.matrix))
        is_dummy[-1] &= not problem.ends_in_treatment
        level, start = np.zeros(len(clash), int), 0
        for end in range(1, len(clash) + 1):
            if end == len(clash) or clash[end] >= start or not is_dummy[[start, end]].all():
                if end - start > MANY_LEVELS:
                    level[start:end] = np.arange(end - start) + 1
                start = end
        return cls(np.cumsum(level <= 1) - 1, level)

    @property
    def levels(self) -> np.ndarray:
        """Of each new column, as `Binning` takes them. Level 0 has none of the dummies."""
        counts = np.bincount(self.place, self.level > 0).astype(int)
        return counts + (counts > 0)

    def __call__(self, matrix: np.ndarray) -> np.ndarray:
        return _bundled(plain(matrix), self.place, self.level) if self.level.any() else matrix


@kernel
def _dummies(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whether each column is a dummy, and the last earlier one that is set in a row with it."""
    is_dummy, clash = np.ones(matrix.shape[1], np.bool_), np.full(matrix.shape[1], -1)
    for row in matrix:
        previous = -1
        for column in range(len(row)):
            if row[column]:
                is_dummy[column] &= row[column] == 1
                clash[column], previous = max(clash[column], previous), column
    return is_dummy, clash


@kernel
def _bundled(matrix: np.ndarray, place: np.ndarray, level: np.ndarray) -> np.ndarray:
    bundled = np.zeros((len(matrix), place[-1] + 1))
    for row in range(len(matrix)):
        for column in range(len(place)):
            value = matrix[row, column]
            if value != 0:
                bundled[row, place[column]] = level[column] if level[column] > 0 else value
    return bundled
