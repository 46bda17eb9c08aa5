"""A penalised logit, for a target between 0 and 1."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from catebench import Unsupported
from catebench.contracts.regressor import Predictor, Problem, Regressor
from catebench.stats.logit import fit_logit, log_odds
from catebench_plugins.regressors.columns import Scaling, Training

MAX_COLUMNS = 100
_CONSTANT = 100.0  # The intercept's column is large, so that its penalty is nothing.


@dataclass(frozen=True, eq=False)
class LogitFit:
    scaling: Scaling
    coefficients: np.ndarray

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        intercept, slopes = _CONSTANT * self.coefficients[0], self.coefficients[1:]
        return expit(intercept + slopes @ self.scaling(matrix))


class RidgeLogit(Regressor):
    """A logit with a ridge penalty, for a target between 0 and 1 such as the treatment."""

    is_thread_safe = True

    def fit_fold(self, problem: Problem, held: int) -> Predictor:
        if problem.target.min() < 0 or problem.target.max() > 1:
            raise Unsupported("The regressor logit needs a target between 0 and 1.")
        if (data := Training.of(problem, held, MAX_COLUMNS, reach=4)) is None:
            return problem.flat(held)
        design = np.vstack([np.full(len(data.target), _CONSTANT), data.x]).T
        start = np.append(log_odds(np.array(problem.mean(held))) / _CONSTANT, np.zeros(len(data.x)))
        # The prior gives the log odds a variance of 2, however many columns there are.
        fit = fit_logit(design, data.target, data.weight, len(data.x) / 2, start)
        return LogitFit(data.scaling, fit.coefficients)
