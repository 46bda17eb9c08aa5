"""A fold's training rows as the sparse regressors want them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from catebench.contracts.regressor import Problem
from catebench.trees.jit import kernel

ROWS_PER_NUMBER = 10  # Among many numbers, few rows support only the most promising.
_BLOCK = 32  # rows that are turned at a time, so that they stay in the cache


@dataclass(frozen=True, eq=False)
class Scaling:
    """Standardises some covariates, each as a row. A fit is flat beyond their `ends`."""

    columns: np.ndarray
    centre: np.ndarray
    spread: np.ndarray
    ends: np.ndarray

    def __call__(self, matrix: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        rows = np.arange(len(matrix)) if rows is None else rows
        x = np.empty((len(self.columns), len(rows)))  # numpy gets large blocks sooner than numba.
        _scale(plain(matrix), rows, self.columns, self.centre, self.spread, self.ends, x)
        return x

    def take(self, chosen: np.ndarray) -> Scaling:
        ends = np.ascontiguousarray(self.ends[:, chosen])
        return Scaling(self.columns[chosen], self.centre[chosen], self.spread[chosen], ends)


@dataclass(frozen=True, eq=False)
class Training:
    """The rows are in the order of their clusters, and the weights have mean 1."""

    scaling: Scaling
    x: np.ndarray  # a row per covariate, those most correlated with the target first
    is_dummy: np.ndarray
    treatment: np.ndarray | None
    target: np.ndarray
    weight: np.ndarray
    cluster: np.ndarray
    n_dropped: int  # covariates

    @classmethod
    def of(cls, problem: Problem, held: int, most: int, reach: float) -> Self | None:
        """With the `most` promising covariates, or None where there is nothing to learn.

        Outliers are pulled in to `reach` standard deviations, so that no term hangs on them.
        """
        rows = problem.rows(held)
        rows = rows[np.argsort(problem.cluster[rows], kind="stable")]
        matrix, target, weight = (
            plain(problem.matrix),
            problem.target_of(held)[rows],
            problem.weight[rows],
        )
        if len(target) < 10 or not np.ptp(target):
            return None
        treatment, weight = (
            matrix[rows, -1] if problem.ends_in_treatment else None,
            weight / weight.mean(),
        )
        arms = [weight] if treatment is None else [weight * treatment, weight * (1 - treatment)]
        scores = np.array([w * (target - w @ target / (w.sum() or 1)) for w in arms])
        *both, centre, variance, between, moments = _summary(matrix, rows, scores)
        ends, spread, is_dummy = np.array(both), np.sqrt(variance), between == 0
        columns = np.flatnonzero((ends[0] < ends[1])[: -1 if problem.ends_in_treatment else None])
        if not len(columns):
            return None

        strength = np.square(moments[:, columns] / spread[columns]).sum(axis=0)
        best = columns[np.argsort(-strength, kind="stable")]
        is_due = np.cumsum(~is_dummy[best]) <= max(len(target) // ROWS_PER_NUMBER, 30)
        best = best[is_dummy[best] | is_due][:most]
        ends, reaches = (
            (ends[:, best] - centre[best]) / spread[best],
            np.where(is_dummy[best], np.inf, reach),
        )
        scaling = Scaling(
            best, centre[best], spread[best], np.ascontiguousarray(ends.clip(-reaches, reaches))
        )
        cluster = np.append(0, np.cumsum(np.diff(problem.cluster[rows]) > 0))
        x, dropped = scaling(matrix, rows), len(columns) - len(best)
        return cls(scaling, x, is_dummy[best], treatment, target, weight, cluster, dropped)

    @cached_property
    def arm(self) -> np.ndarray:
        treatment = np.zeros(len(self.target)) if self.treatment is None else self.treatment
        return treatment.astype(np.uint8)

    @cached_property
    def exposures(self) -> np.ndarray:
        """The centred treatment in each arm."""
        return np.arange(self.arm.max() + 1) - self.weight @ self.arm / len(self.arm)


def plain(matrix: np.ndarray) -> np.ndarray:
    """Any other layout would compile a kernel again."""
    return np.require(matrix, float, ["C", "W"])


@kernel
def _summary(matrix: np.ndarray, rows: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, ...]:
    """Of each column among the rows: its ends, mean and variance, a sum that is 0 if it has two
    values only, and its sum of products with each of the centred `scores`."""
    width, share = matrix.shape[1], 1 / len(rows)
    low, high, centre = matrix[rows[0]].copy(), matrix[rows[0]].copy(), np.zeros(width)
    for row in rows:
        values = matrix[row]
        for column in range(width):
            value = values[column]
            low[column] = value if value < low[column] else low[column]
            high[column] = value if value > high[column] else high[column]
            centre[column] += value * share
    squares, between, moments = np.zeros(width), np.zeros(width), np.zeros((len(scores), width))
    for position in range(len(rows)):
        values = matrix[rows[position]]
        for column in range(width):
            value = values[column]
            squares[column] += (value - centre[column]) * (value - centre[column]) * share
            between[column] += (value - low[column]) * (high[column] - value)
        for arm in range(len(scores)):
            score, sums = scores[arm, position], moments[arm]
            for column in range(width):
                sums[column] += score * (values[column] - centre[column])
    return low, high, centre, squares, between, moments


@kernel
def _scale(
    matrix: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    centre: np.ndarray,
    spread: np.ndarray,
    ends: np.ndarray,
    x: np.ndarray,
) -> None:
    for start in range(0, len(rows), _BLOCK):
        block = rows[start : start + _BLOCK]
        for index in range(len(columns)):
            own, column, low, high = (
                x[index, start:],
                np.uint64(columns[index]),
                ends[0, index],
                ends[1, index],
            )
            mean, factor = centre[index], 1 / spread[index]
            for position in range(len(block)):
                own[position] = min(
                    max((matrix[np.uint64(block[position]), column] - mean) * factor, low), high
                )
