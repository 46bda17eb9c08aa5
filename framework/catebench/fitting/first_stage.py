"""The blended models of the treatment and of each arm's outcome.

They are the default nuisances, and `stacked` builds on them, so one fit serves both.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import expit

from catebench.contracts.regressor import CrossFit, Predictor, Problem, Regressor
from catebench.core.fingerprint import fingerprint
from catebench.core.randomness import derive_seed
from catebench.core.registry import registry
from catebench.data.nuisances import propensity_bounds
from catebench.data.sample import Sample
from catebench.fitting.regressors import best_shares, cross_fit
from catebench.stats.logit import log_likelihood, log_odds

N_BOOSTED = 200
Predict = Callable[[CrossFit], np.ndarray]  # held out, or by fold


@dataclass(frozen=True, eq=False)
class AtTreatment:
    """A model of both arms, as one arm's."""

    model: Predictor
    arm: int

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        return self.model.predict(np.column_stack([matrix, np.full(len(matrix), self.arm)]))


def joint_arms(regressor: object, outcome: Problem, treatment: np.ndarray) -> list[CrossFit]:
    """Each arm's outcome, from one model that has the treatment as a covariate."""
    models = cross_fit(regressor, outcome.with_treatment(treatment)).models
    return [CrossFit([AtTreatment(model, arm) for model in models]) for arm in (0, 1)]


def separate_arms(regressor: object, outcome: Problem, treatment: np.ndarray) -> list[CrossFit]:
    arms = (1 - treatment, treatment)
    return [cross_fit(regressor, outcome.on(outcome.target, arm)) for arm in arms]


class _Stage:
    def __init__(self, sample: Sample, problem: Problem, boosted: Regressor) -> None:
        raise NotImplementedError

    @classmethod
    def of(cls, sample: Sample, n_trees: int = N_BOOSTED) -> Self:
        def fit() -> Any:
            matrix = sample.control_schema.matrix(sample.controls)
            problem = Problem.of(sample, matrix, derive_seed(sample.seed, cls.__name__))
            return cls(sample, problem, registry().build("regressor", "boosted", n_trees=n_trees))

        key = fingerprint(sample.data_hash, sample.seed, sample.n_folds, n_trees)
        return sample.cache.latest(cls.__name__, key, fit)


class Outcomes(_Stage):
    """For each arm, the average of four models that predicts its outcome best.

    Attributes:
        held_out: The sample's own rows, as `predict` returns them.
    """

    BLENDED, APART, SMOOTH, PURSUIT = range(4)

    def __init__(self, sample: Sample, problem: Problem, boosted: Regressor) -> None:
        d = sample.treatment
        self._fits = [joint_arms(name, problem, d) for name in ("smooth", "pursuit")]
        self._fits += [separate_arms(one, problem, d) for one in ("smooth", boosted)]
        found = self._candidates(lambda fit: fit.held_out(problem.matrix, problem.fold))
        arms = [(found[:, arm], problem.on(problem.target, d == arm)) for arm in (0, 1)]
        blended = np.array([best_shares(*arm) for arm in arms])
        apart = np.array([[0, 0, *best_shares(own[2:], rows)] for own, rows in arms])
        self._shares = np.array([blended, apart, *np.eye(4)[:2, None].repeat(2, axis=1)])
        self.held_out = np.einsum("vam,ma...->va...", self._shares, found)

    def predict(self, predict: Predict) -> np.ndarray:
        """By version and arm. The versions are the blend of all, that of the models that see one
        arm each, and the two models that see both."""
        return np.einsum("vam,ma...->va...", self._shares, self._candidates(predict))

    def _candidates(self, predict: Predict) -> np.ndarray:
        return np.array([[predict(fit) for fit in arms] for arms in self._fits])


class Selection(_Stage):
    """The propensity, from a logit of the treatment on the log odds of four models.

    Each model alone is pulled towards the mean, which would leave confounding in the scores.
    """

    def __init__(self, sample: Sample, problem: Problem, boosted: Regressor) -> None:
        from scipy.optimize import minimize

        d, self._share = sample.treatment, sample.treated_share
        self._fits = [cross_fit(r, problem.on(d)) for r in ("logit", "smooth", "pursuit", boosted)]
        odds = self._log_odds(lambda fit: fit.held_out(problem.matrix, problem.fold))
        # The evidence counts independent assignments, and not rows.
        weight, start = sample.weight * sample.assignments_per_row, log_odds(np.array(self._share))
        design = np.vstack([np.ones(len(d)), odds - start])

        def loss(slopes: np.ndarray) -> tuple[float, np.ndarray]:
            index, pull = start + slopes @ design, 4 * np.append(0, slopes[1:])
            gradient = design @ (weight * (expit(index) - d)) + pull
            return pull @ slopes / 2 - log_likelihood(index, d, weight), gradient

        bounds, options = [(-5, 5), *[(0, 2)] * len(odds)], {"ftol": 1e-14, "gtol": 1e-8}
        shift, *self._slopes = minimize(
            loss, np.zeros(len(design)), jac=True, bounds=bounds, options=options
        ).x
        self._intercept = start * (1 - sum(self._slopes)) + shift
        self.held_out = self._combined(odds)

    def predict(self, predict: Predict) -> np.ndarray:
        return self._combined(self._log_odds(predict))

    def _log_odds(self, predict: Predict) -> np.ndarray:
        low, high = propensity_bounds(self._share)
        return log_odds(np.clip([predict(fit) for fit in self._fits], low / 2, (1 + high) / 2))

    def _combined(self, odds: np.ndarray) -> np.ndarray:
        return expit(self._intercept + np.tensordot(self._slopes, odds, 1))
