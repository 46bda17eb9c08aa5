"""Weighted logistic regression by Newton's method."""

from dataclasses import dataclass

import numpy as np
from scipy import special

# A trace of ridge keeps the coefficients finite under perfect separation.
TRACE = 1e-8


@dataclass(frozen=True, eq=False)
class Logit:
    coefficients: np.ndarray
    index: np.ndarray  # the fitted log odds
    log_likelihood: float


def log_likelihood(index: np.ndarray, target: np.ndarray, weight: np.ndarray) -> float:
    # NumPy's vectorised functions take a third of the time of `log_expit`.
    log_total = np.maximum(index, 0) + np.log1p(np.exp(-np.abs(index)))
    return float((target * index - log_total) @ weight)


def curvature(index: np.ndarray, weight: np.ndarray) -> np.ndarray:
    share = special.expit(index)
    return weight * share * (1 - share)


def information(design: np.ndarray, index: np.ndarray, weight: np.ndarray) -> np.ndarray:
    scaled = design * np.sqrt(curvature(index, weight))[:, None]
    return scaled.T @ scaled


def fit_logit(
    design: np.ndarray,
    target: np.ndarray,
    weight: np.ndarray,
    penalty: float = TRACE,
    start: np.ndarray | None = None,
    known: np.ndarray | None = None,
) -> Logit:
    """The columns of `design` should be on a scale near 1, for the penalty's sake.

    If the information at the `start` is `known`, it serves for as long as the steps shrink fast.
    That gives the likelihood sooner, and the coefficients to fewer digits.
    """

    def evaluate(coefficients: np.ndarray) -> tuple[Logit, float]:
        index = design @ coefficients
        fit = Logit(coefficients, index, log_likelihood(index, target, weight))
        return fit, fit.log_likelihood - penalty / 2 * float(coefficients @ coefficients)

    fit, objective = evaluate(np.zeros(design.shape[1]) if start is None else start)
    current, ridge, last_gain = known, penalty * np.eye(design.shape[1]), np.inf
    for _ in range(100):
        gradient = (
            design.T @ (weight * (target - special.expit(fit.index))) - penalty * fit.coefficients
        )
        if current is None:
            current = information(design, fit.index, weight)
        step = np.linalg.solve(current + ridge, gradient)
        for length in 0.5 ** np.arange(30):
            trial, value = evaluate(fit.coefficients + length * step)
            if value >= objective - 1e-10:
                break
        fit, objective = trial, value
        if (gain := gradient @ step) < 1e-7:
            break
        current, last_gain = current if known is not None and gain < last_gain / 20 else None, gain
    return fit


def log_odds(share: np.ndarray) -> np.ndarray:
    return special.logit(np.clip(share, 1e-12, 1 - 1e-12))


def fixed_effects_logit(
    level: np.ndarray, index: np.ndarray, target: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    """The fitted probabilities of a logit on `index`, with an intercept for each level.

    The slope is not let below 0: a held-out index can seem to predict the opposite by leaving each
    row out of its own cell.
    """
    from scipy.optimize import minimize_scalar

    def sums(values: np.ndarray | float) -> np.ndarray:
        return np.bincount(level, weight * values)

    level = np.unique(level, return_inverse=True)[1]
    index, overall = index - (sums(index) / sums(1))[level], sums(target) / sums(1)
    is_mixed = (overall % 1 > 0)[level]

    def fitted(slope: float) -> np.ndarray:
        intercept = log_odds(overall)
        for _ in range(15):
            share = special.expit(intercept[level] + slope * index)
            intercept += (sums(target - share) / (sums(share * (1 - share)) + 1e-9)).clip(-1, 1)
        return intercept[level] + slope * index

    best = minimize_scalar(
        lambda slope: -log_likelihood(fitted(slope), target, weight * is_mixed),
        bounds=(0, 3),
        options={"xatol": 0.01},
    )
    return np.where(is_mixed, special.expit(fitted(best.x)), target)
