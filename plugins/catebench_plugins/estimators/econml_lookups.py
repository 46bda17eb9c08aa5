"""First stages for econml that fit nothing: they read the shared nuisances from `W`."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin


def for_dml() -> dict[str, Any]:
    """`W` ends in the outcome's mean and the propensity."""
    return {"model_y": _Lookup(-2), "model_t": _Lookup(-1)}


def for_dr() -> dict[str, Any]:
    """`W` ends in the two arms' outcomes and the propensity."""
    return {"model_regression": _ArmLookup(), "model_propensity": _PropensityLookup()}


class _Lookup(RegressorMixin, BaseEstimator):
    def __init__(self, column: int = -1) -> None:
        self.column = column

    def fit(self, x: np.ndarray, y: np.ndarray, sample_weight: Any = None) -> Self:
        return self

    def predict(self, x: np.ndarray) -> np.ndarray:
        return x[:, self.column]


class _ArmLookup(_Lookup):
    def predict(self, x: np.ndarray) -> np.ndarray:
        outcome_0, outcome_1, treatment = x[:, -4], x[:, -3], x[:, -1]
        return np.where(treatment == 1, outcome_1, outcome_0)


class _PropensityLookup(ClassifierMixin, BaseEstimator):
    def fit(self, x: np.ndarray, y: np.ndarray, sample_weight: Any = None) -> Self:
        self.classes_ = np.array([0, 1])
        return self

    def predict_proba(self, x: np.ndarray) -> np.ndarray:
        return np.column_stack([1 - x[:, -1], x[:, -1]])

    def predict(self, x: np.ndarray) -> np.ndarray:
        return (x[:, -1] > 0.5).astype(int)
