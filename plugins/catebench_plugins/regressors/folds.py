"""A regression problem with its folds, and the models that solve it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from catebench import Sample
from catebench.core.parallel import thread_map
from catebench.stats.averages import weighted_mean


class Model(Protocol):
    def predict(self, matrix: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class Problem:
    matrix: np.ndarray
    target: np.ndarray  # one value per row, or one such vector per fold
    weight: np.ndarray  # rows of zero weight are not learned from
    cluster: np.ndarray
    fold: np.ndarray
    seed: int

    @classmethod
    def of(cls, sample: Sample, matrix: np.ndarray, seed: int) -> "Problem":
        return cls(
            matrix,
            sample.outcome_within_blocks,
            sample.weight,
            sample.cluster,
            sample.folds(),
            seed,
        )

    def on(self, target: np.ndarray, factor: Any = 1) -> "Problem":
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
        rows, target = self.rows(held, training), self.target
        weight = self.weight[rows] / self.weight[self.weight > 0].mean()
        return self.matrix[rows], (target[held] if target.ndim > 1 else target)[rows], weight

    def mean(self, held: int) -> float:
        _, target, weight = self.part(held)
        return weighted_mean(target, weight) if len(target) else 0.0


@dataclass(frozen=True, eq=False)
class Flat:
    value: float

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        return np.full(len(matrix), self.value)


@dataclass(frozen=True, eq=False)
class Sum:
    """A linear combination of models."""

    terms: Sequence[tuple[float, Model]]

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        parts = [share * model.predict(matrix) for share, model in self.terms if share]
        return np.sum([np.zeros(len(matrix)), *parts], axis=0)


@dataclass(frozen=True, eq=False)
class CrossFit:
    """Model k never saw fold k."""

    models: Sequence[Model]

    def by_fold(self, matrix: np.ndarray) -> np.ndarray:
        return np.array(list(thread_map(lambda model: model.predict(matrix), self.models)))

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        return self.by_fold(matrix).mean(axis=0)

    def held_out(self, matrix: np.ndarray, fold: np.ndarray) -> np.ndarray:
        predictions, folds = np.empty(len(matrix)), range(len(self.models))
        parts = thread_map(lambda held: self.models[held].predict(matrix[fold == held]), folds)
        for held, values in zip(folds, parts, strict=True):
            predictions[fold == held] = values
        return predictions


def combine(shares: Sequence[float] | np.ndarray, fits: Sequence[CrossFit]) -> CrossFit:
    by_fold = zip(*(fit.models for fit in fits), strict=True)
    return CrossFit([Sum(list(zip(shares, models, strict=True))) for models in by_fold])


def blend(fits: Sequence[CrossFit], problem: Problem) -> CrossFit:
    """The weighted average of some fits that has the least held-out error."""
    from scipy.optimize import nnls

    held_out = np.column_stack([fit.held_out(problem.matrix, problem.fold) for fit in fits])
    errors = (held_out - problem.held_out_target[:, None]) * np.sqrt(problem.weight)[:, None]
    errors /= np.sqrt((errors**2).sum(axis=0).min()) or 1
    # Least squares against one more row, of ones, gives the best average up to its scale.
    shares = nnls(np.vstack([errors, np.ones(len(fits))]), np.append(np.zeros(len(errors)), 1))[0]
    return combine(shares / shares.sum(), fits)
