"""The S-, T-, X- and R-learners, as reductions of the CATE to regressions."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from catebench.contracts.regressor import CrossFit, Predictor, Problem
from catebench.fitting.first_stage import joint_arms, separate_arms
from catebench.fitting.regressors import combine, cross_fit


@dataclass(frozen=True, eq=False)
class _Crossed:
    propensity: Predictor
    control: Predictor
    treated: Predictor

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        share = np.clip(self.propensity.predict(matrix), 0, 1)
        return share * self.control.predict(matrix) + (1 - share) * self.treated.predict(matrix)


def s_learner(regressor: Any, outcome: Problem, treatment: np.ndarray) -> CrossFit:
    return combine([-1, 1], joint_arms(regressor, outcome, treatment))


def t_learner(regressor: Any, outcome: Problem, treatment: np.ndarray) -> CrossFit:
    return combine([-1, 1], separate_arms(regressor, outcome, treatment))


def x_learner(regressor: Any, outcome: Problem, treatment: np.ndarray) -> CrossFit:
    """A fold's imputed effects come from that fold's own outcome models.

    Shared imputations would carry a row's outcome, through the other arm, to its own prediction.
    """
    arms = separate_arms(regressor, outcome, treatment)
    control, treated = (fit.by_fold(outcome.matrix) for fit in arms)
    fits = [
        cross_fit(regressor, outcome.on(treatment)),
        cross_fit(regressor, outcome.on(treated - outcome.target, 1 - treatment)),
        cross_fit(regressor, outcome.on(outcome.target - control, treatment)),
    ]
    return CrossFit(
        [_Crossed(*models) for models in zip(*(fit.models for fit in fits), strict=True)]
    )


def r_learner(
    regressor: Any, problem: Problem, outcome_residual: np.ndarray, treatment_residual: np.ndarray
) -> CrossFit:
    """The R-loss is a regression of the residuals' ratio, weighted by the squared denominator."""
    ratio = outcome_residual / treatment_residual
    return cross_fit(regressor, problem.on(ratio, treatment_residual**2))


def narrowed(regressor: Any, effects: CrossFit, wide: Problem, narrow: Problem) -> CrossFit:
    """Effects fitted on all controls, averaged over those outside the covariate set."""
    if narrow is wide:
        return effects
    return cross_fit(regressor, narrow.on(effects.by_fold(wide.matrix)))
