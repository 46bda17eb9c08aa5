"""Find a regressor by its name, and combine fitted ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from catebench.contracts.regressor import CrossFit, Predictor, Problem, Regressor
from catebench.core.registry import registry


def find_regressor(given: Any) -> Regressor:
    """A registered name or a `Regressor`; or one of scikit-learn's, as an instance or by name."""
    if isinstance(given, Regressor):
        given.check_settings()
        return given
    if isinstance(given, str) and given in registry().entries["regressor"]:
        return registry().build("regressor", given)
    # scikit-learn takes a second to load.
    from catebench.fitting.scikit_regressor import ScikitRegressor

    return ScikitRegressor.of(given)


def cross_fit(regressor: Any, problem: Problem) -> CrossFit:
    """One model for each fold, from anything that `find_regressor` takes."""
    return find_regressor(regressor).cross_fit(problem)


def blend(fits: Sequence[CrossFit], problem: Problem) -> CrossFit:
    """The weighted average of some fits that has the least held-out error."""
    held_out = np.array([fit.held_out(problem.matrix, problem.fold) for fit in fits])
    return combine(best_shares(held_out, problem), fits)


def best_shares(held_out: np.ndarray, problem: Problem) -> np.ndarray:
    """Of some held-out predictions, each a row, in their average with the least error."""
    from scipy.optimize import nnls

    errors = ((held_out - problem.held_out_target) * np.sqrt(problem.weight)).T
    errors /= np.sqrt((errors**2).sum(axis=0).min()) or 1
    # Least squares against one more row, of ones, gives the best average up to its scale.
    rows = np.vstack([errors, np.ones(len(held_out))])
    shares = nnls(rows, np.append(np.zeros(len(errors)), 1))[0]
    return shares / shares.sum()


def combine(shares: Sequence[float] | np.ndarray, fits: Sequence[CrossFit]) -> CrossFit:
    by_fold = zip(*(fit.models for fit in fits), strict=True)
    return CrossFit([_Combination(list(zip(shares, models, strict=True))) for models in by_fold])


@dataclass(frozen=True, eq=False)
class _Combination:
    terms: Sequence[tuple[float, Predictor]]

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        parts = [share * model.predict(matrix) for share, model in self.terms if share]
        return np.sum([np.zeros(len(matrix)), *parts], axis=0)
