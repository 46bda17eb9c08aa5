"""Any regressor that follows scikit-learn's conventions."""

from functools import cache
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import all_estimators
from sklearn.utils.validation import has_fit_parameter

from catebench.contracts.regressor import Predictor, Problem, Regressor
from catebench.core.errors import InputError, Unsupported, unknown
from catebench.core.registry import registry


class ScikitRegressor(Regressor):
    def __init__(self, model: Any) -> None:
        self.model = model

    @classmethod
    def of(cls, given: Any) -> Self:
        """From an instance, or the name of one of scikit-learn's classes."""
        if isinstance(given, str) and given not in _classes():
            known = [*registry().entries["regressor"], *_classes()]
            raise unknown("estimator.regressor", given, known)
        try:
            return cls(_classes()[given]() if isinstance(given, str) else clone(given))
        except TypeError as error:
            raise InputError(
                f"estimator.regressor is {given!r}, which cannot be built as it is. Name one "
                "that needs no arguments, or in Python pass a scikit-learn regressor."
            ) from error

    def fit_fold(self, problem: Problem, held: int) -> Predictor:
        matrix, target, weight = problem.part(held)
        model = clone(self.model)
        # Left open, the seed is random and LightGBM takes every core.
        unset = {name for name, value in model.get_params().items() if value is None}
        wanted = {"random_state": problem.seed, "n_jobs": 1}
        model.set_params(**{name: wanted[name] for name in unset & wanted.keys()})
        if np.ptp(weight) < 1e-12:
            return model.fit(matrix, target)
        if has_fit_parameter(model, "sample_weight"):
            return model.fit(matrix, target, sample_weight=weight)
        raise Unsupported(f"{type(model).__name__} takes no weights, and needs them here.")


@cache
def _classes() -> dict[str, type]:
    return dict(all_estimators("regressor"))
