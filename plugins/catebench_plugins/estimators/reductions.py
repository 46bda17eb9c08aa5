"""The S-, T-, X- and R-learners, as reductions of the CATE to regressions."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from catebench.contracts.regressor import CrossFit, Predictor, Problem
from catebench.fitting.regressors import combine, cross_fit


@dataclass(frozen=True, eq=False)
class _Contrast:
    outcome: Predictor

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        treated, control = (_with_treatment(matrix, np.full(len(matrix), arm)) for arm in (1, 0))
        return self.outcome.predict(treated) - self.outcome.predict(control)


@dataclass(frozen=True, eq=False)
class _Crossed:
    propensity: Predictor
    control: Predictor
    treated: Predictor

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        share = np.clip(self.propensity.predict(matrix), 0, 1)
        return share * self.control.predict(matrix) + (1 - share) * self.treated.predict(matrix)


def s_learner(regressor: Any, outcome: Problem, treatment: np.ndarray) -> CrossFit:
    joint = replace(outcome, matrix=_with_treatment(outcome.matrix, treatment))
    return CrossFit([_Contrast(model) for model in cross_fit(regressor, joint).models])


def t_learner(regressor: Any, outcome: Problem, treatment: np.ndarray) -> CrossFit:
    return combine([-1, 1], arm_models(regressor, outcome, treatment))


def x_learner(
    regressor: Any,
    outcome: Problem,
    treatment: np.ndarray,
    propensity: CrossFit | None = None,
    arms: list[CrossFit] | None = None,
) -> CrossFit:
    """A fold's imputed effects come from that fold's own outcome models.

    Shared imputations would carry a row's outcome, through the other arm, to its own prediction.
    """
    arms = arms or arm_models(regressor, outcome, treatment)
    control, treated = (fit.by_fold(outcome.matrix) for fit in arms)
    fits = [
        propensity or cross_fit(regressor, outcome.on(treatment)),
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


def arm_models(regressor: Any, outcome: Problem, treatment: np.ndarray) -> list[CrossFit]:
    arms = (1 - treatment, treatment)
    return [cross_fit(regressor, outcome.on(outcome.target, arm)) for arm in arms]


def _with_treatment(matrix: np.ndarray, treatment: np.ndarray) -> np.ndarray:
    return np.column_stack([matrix, treatment])
