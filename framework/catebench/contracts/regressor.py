"""A regressor solves a regression problem once for each fold of clusters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

import numpy as np

from catebench.core.configurable import Configurable
from catebench.core.parallel import thread_map
from catebench.data.sample import Sample
from catebench.stats.averages import weighted_mean
from catebench.stats.cross_fitting import out_of_fold


class Predictor(Protocol):
    def predict(self, matrix: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class Problem:
    """A weighted regression of `target` on `matrix`, with each row's cluster and fold."""

    matrix: np.ndarray
    target: np.ndarray  # one value per row, or one such vector per fold
    weight: np.ndarray  # rows of zero weight are not learned from
    cluster: np.ndarray
    fold: np.ndarray
    seed: int
    ends_in_treatment: bool = False  # whether that is the matrix's last column

    @classmethod
    def of(cls, sample: Sample, matrix: np.ndarray, seed: int) -> Problem:
        return cls(
            matrix,
            sample.outcome_within_blocks,
            sample.weight,
            sample.cluster,
            sample.folds(),
            seed,
        )

    def on(self, target: np.ndarray, factor: Any = 1) -> Problem:
        """The problem for another target, with the weights multiplied by `factor`."""
        return replace(self, target=target, weight=self.weight * factor)

    @property
    def folds(self) -> range:
        return range(self.fold.max() + 1)

    @property
    def held_out_target(self) -> np.ndarray:
        return (
            self.target[self.fold, np.arange(len(self.fold))]
            if self.target.ndim > 1
            else self.target
        )

    def rows(self, held: int, training: bool = True) -> np.ndarray:
        """The rows that the model of a fold learns from, or is judged on."""
        return np.flatnonzero(((self.fold != held) == training) & (self.weight > 0))

    def part(self, held: int, training: bool = True) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The matrix, target and weight of `rows`. Weights are on one scale in all parts."""
        rows = self.rows(held, training)
        weight = self.weight[rows] / self.weight[self.weight > 0].mean()
        return self.matrix[rows], self.target_of(held)[rows], weight

    def target_of(self, held: int) -> np.ndarray:
        """Of all rows, as one fold's model sees it."""
        return self.target[held] if self.target.ndim > 1 else self.target

    def mean(self, held: int) -> float:
        rows = self.rows(held)
        return weighted_mean(self.target_of(held)[rows], self.weight[rows]) if len(rows) else 0.0

    def flat(self, held: int) -> Flat:
        return Flat(self.mean(held))

    def with_treatment(self, treatment: np.ndarray) -> Problem:
        matrix = np.column_stack([self.matrix, treatment])
        return replace(self, matrix=matrix, ends_in_treatment=True)


@dataclass(frozen=True, eq=False)
class Flat:
    """The same prediction for every row."""

    value: float

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        return np.full(len(matrix), self.value)


@dataclass(frozen=True, eq=False)
class CrossFit:
    """Model k never saw fold k."""

    models: Sequence[Predictor]

    def by_fold(self, matrix: np.ndarray) -> np.ndarray:
        return np.array(list(thread_map(lambda model: model.predict(matrix), self.models)))

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        return self.by_fold(matrix).mean(axis=0)

    def held_out(self, matrix: np.ndarray, fold: np.ndarray) -> np.ndarray:
        def predict(held: int) -> np.ndarray:
            return self.models[held].predict(matrix[fold == held])

        return out_of_fold(fold, predict, threaded=True)


class Regressor(Configurable):
    """A weighted regression, for `estimator.regressor=NAME`. Write `fit_fold`.

    Override `cross_fit` instead to choose a setting by the error over all folds.
    """

    is_thread_safe = False  # whether the folds may be fitted side by side

    def fit_fold(self, problem: Problem, held: int) -> Predictor:
        """Anything with `predict(matrix)`, learned from `problem.part(held)`."""
        raise NotImplementedError(f"{type(self).__name__} must define fit_fold(problem, held).")

    def cross_fit(self, problem: Problem) -> CrossFit:
        """One model for each fold."""
        fit, folds = partial(self.fit_fold, problem), problem.folds
        return CrossFit(list(thread_map(fit, folds) if self.is_thread_safe else map(fit, folds)))
