"""A fold's training rows as the sparse regressors want them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from catebench.contracts.regressor import Problem

ROWS_PER_NUMBER = 10  # Among many numbers, few rows support only the most promising.


@dataclass(frozen=True, eq=False)
class Scaling:
    """Standardises some covariates, each as a row. A fit is flat beyond their `ends`."""

    columns: np.ndarray
    centre: np.ndarray
    spread: np.ndarray
    ends: np.ndarray

    def __call__(self, matrix: np.ndarray) -> np.ndarray:
        x = (np.ascontiguousarray(matrix.T[self.columns]) - self.centre) / self.spread
        return x.clip(*self.ends, out=x)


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
        matrix, target, weight = problem.part(held)
        if len(target) < 10 or not np.ptp(target):
            return None
        cluster = problem.cluster[problem.rows(held)]
        if (np.diff(cluster) < 0).any():
            order = np.argsort(cluster, kind="stable")
            matrix, target, weight, cluster = (v[order] for v in (matrix, target, weight, cluster))
        treatment = matrix[:, -1].copy() if problem.ends_in_treatment else None
        x = np.ascontiguousarray(matrix.T[: -1 if problem.ends_in_treatment else None])
        ends = np.array([x.min(axis=1), x.max(axis=1)])[..., None]
        columns = np.flatnonzero(ends[0] < ends[1])
        if not len(columns):
            return None
        x, ends, weight = x[columns], ends[:, columns], weight / weight.mean()
        is_dummy = ((x == ends[0]) | (x == ends[1])).all(axis=1)
        centre, spread = x.mean(axis=1, keepdims=True), x.std(axis=1, keepdims=True)
        x, ends = (x - centre) / spread, (ends - centre) / spread
        ends[:, ~is_dummy] = ends[:, ~is_dummy].clip(-reach, reach)

        arms = [weight] if treatment is None else [weight * treatment, weight * (1 - treatment)]
        moments = [x @ (w * (target - w @ target / (w.sum() or 1))) for w in arms]
        best = np.argsort(-np.square(moments).sum(axis=0), kind="stable")
        is_due = np.cumsum(~is_dummy[best]) <= max(len(target) // ROWS_PER_NUMBER, 30)
        best = best[is_dummy[best] | is_due][:most]
        scaling = Scaling(columns[best], centre[best], spread[best], ends[:, best])
        x = x[best].clip(*scaling.ends)
        cluster = np.append(0, np.cumsum(np.diff(cluster) > 0))
        dropped = len(columns) - len(best)
        return cls(scaling, x, is_dummy[best], treatment, target, weight, cluster, dropped)
