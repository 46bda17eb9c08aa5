"""Take from the residuals what noise can be taken without moving the effect."""

import numpy as np

from catebench import Sample
from catebench.core.randomness import derive_seed
from catebench.fitting.variances import relative_variances
from catebench.stats.averages import weighted_mean
from catebench.stats.quantiles import weighted_ranks
from catebench.stats.small_samples import cluster_correlation

HUBER = 1.7  # robust standard deviations, beyond which a residual is clipped
WORTHWHILE = 0.9  # the share of its variance that a step may leave


def quieted(
    sample: Sample, residual: np.ndarray, exposure: np.ndarray, expected: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The outcome's residuals with less noise, and each row's precision.

    `exposure` is D - e(x), and `expected` the outcome's mean.
    """
    residual, weight = _less_cluster_effects(sample, residual, exposure), sample.weight
    codes, levels = sample.schema.codes(sample.x), sample.schema.levels
    if sample.adjusts_for_x_only:  # Weights that vary with other controls would change the CATE.
        codes, levels = np.column_stack([codes, expected]), np.append(levels, 0)
    seed = derive_seed(sample.seed, "quieting")
    variance = relative_variances(sample, residual, codes, levels, seed) + 0.1
    residual = _clipped(sample, residual, np.sqrt(variance), exposure, expected)
    precision = 1 / variance / weighted_mean(1 / variance, weight)
    gains = weight @ (precision * residual) ** 2 < WORTHWHILE * weight @ residual**2
    return residual, precision if gains else np.ones(len(sample))


def _less_cluster_effects(sample: Sample, residual: np.ndarray, exposure: np.ndarray) -> np.ndarray:
    """Where a cluster holds both arms, what its rows have in common is no part of the effect.

    This is one step of generalised least squares, under equal correlation within clusters.
    """
    cluster, weight = sample.cluster, sample.weight
    shared = min(cluster_correlation(residual, cluster), 0.95)
    pull = shared / (1 - shared + shared * np.bincount(cluster))

    def within(values: np.ndarray) -> np.ndarray:
        return values - (pull * np.bincount(cluster, values))[cluster]

    kept = (weight * exposure) @ within(exposure) / (weight @ exposure**2)
    quieter = within(residual) / kept
    return quieter if weight @ quieter**2 < WORTHWHILE * weight @ residual**2 else residual


def _clipped(
    sample: Sample,
    residual: np.ndarray,
    spread: np.ndarray,
    exposure: np.ndarray,
    expected: np.ndarray,
) -> np.ndarray:
    """One step of Huber's estimator, where the tails are heavy and alike on both sides.

    Under skewed noise the tails hold a part of the mean, and so of the effect. Skewness shows as
    more far residuals on one side: overall, along the expected outcome, or in one arm.
    """
    weight = sample.weight
    limit = HUBER * spread * np.median(np.abs(residual / spread)) / 0.6745
    side = np.sign(residual) * (np.abs(residual) > limit)
    rank = weighted_ranks(expected, weight) - 0.5
    scores = side * np.array([np.ones(len(rank)), rank, exposure, exposure * rank])
    total = scores.sum(axis=1)
    if not limit.all() or total @ np.linalg.pinv(scores @ scores.T) @ total > 13.3:  # p = 0.01
        return residual
    clipped = residual.clip(-limit, limit) / np.mean(side == 0)
    gains = weight @ (clipped / spread) ** 2 < WORTHWHILE * weight @ (residual / spread) ** 2
    return clipped if gains else residual
