"""The lasso."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import lasso_path

from catebench.contracts.regressor import CrossFit, Problem, Regressor

N_PENALTIES = 30


@dataclass(frozen=True, eq=False)
class Linear:
    intercept: Any
    slopes: np.ndarray

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        return self.intercept + matrix @ self.slopes


class Lasso(Regressor):
    """The lasso on standardised columns, with the penalty that has the least held-out error."""

    def cross_fit(self, problem: Problem) -> CrossFit:
        spread = problem.matrix.std(axis=0)
        spread[np.ptp(problem.matrix, axis=0) == 0] = np.inf
        paths, loss = [], np.zeros(N_PENALTIES)
        for held in problem.folds:
            matrix, target, weight = problem.part(held)
            level, centre = problem.mean(held), weight @ matrix / (weight.sum() or 1)
            root = np.sqrt(weight)
            x, y = (matrix - centre) / spread * root[:, None], (target - level) * root
            slopes = np.zeros((matrix.shape[1], N_PENALTIES))
            # Penalties are shares of each fold's own largest, so all paths start at the constant.
            if (largest := np.abs(y @ x).max() / max(len(y), 1)) > 0:
                penalties = largest * np.geomspace(1, 0.005, N_PENALTIES)
                with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                    slopes = lasso_path(x, y, alphas=penalties, max_iter=200)[1] / spread[:, None]
            paths.append(Linear(level - centre @ slopes, slopes))
            matrix, target, weight = problem.part(held, training=False)
            loss += weight @ (paths[-1].predict(matrix) - target[:, None]) ** 2
        best = int(loss.argmin())
        return CrossFit([Linear(path.intercept[best], path.slopes[:, best]) for path in paths])
