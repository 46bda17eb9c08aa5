"""Bands around a curve, from its bootstrap draws (one per row)."""

import numpy as np

from catebench.data.sample import Sample
from catebench.inference.estimands import leading_estimand
from catebench.stats.averages import critical_value, p_value


def sample_df(sample: Sample) -> float:
    """What the sample's clusters are worth: the degrees of freedom of its average effect."""
    return leading_estimand(sample).score(sample).average().df


def pointwise_band(
    estimate: np.ndarray, draws: np.ndarray, level: float, df: float
) -> tuple[np.ndarray, np.ndarray]:
    """The estimate plus or minus a multiple of the draws' spread. NaN draws are passed over.

    Percentiles would need many hundreds of draws for a 99% band; this holds with a few dozen.
    """
    draws = np.ma.masked_invalid(np.reshape(draws, (-1, len(estimate))))
    counts = draws.count(axis=0)
    spread = np.ma.filled(draws.std(axis=0, ddof=1), np.nan) if len(draws) > 1 else np.nan
    margin = spread * np.array([_critical(level, min(count - 1, df), df) for count in counts])
    return estimate - margin, estimate + margin


def sorted_band(
    estimate: np.ndarray, errors: np.ndarray, level: float, df: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The sorted effects and their uniform band.

    Algorithm 2.1 of Chernozhukov, Fernandez-Val and Luo (2018). `errors` are the draws less their
    mean.
    """
    scale = np.subtract(*np.quantile(errors, [0.75, 0.25], axis=0)) / 1.349
    # A tree's quantile can sit on one value in most draws.
    scale = np.maximum(scale, errors.std(axis=0) / 2)
    largest = np.sort((np.abs(errors) / np.where(scale > 0, scale, np.inf)).max(axis=1))
    critical = largest[min(int(np.ceil(level * (len(errors) + 1) - 1e-9)), len(errors)) - 1]
    critical = _critical(1 - max(float(p_value(critical)), 1e-12), df, df)
    margin = critical * scale
    return np.sort(estimate), np.sort(estimate - margin), np.sort(estimate + margin)


def _critical(level: float, spread_df: float, cluster_df: float) -> float:
    """Resampling few clusters understates their spread, and knows it only roughly."""
    return critical_value(level, spread_df) * (1 + 1 / cluster_df) ** 0.5
