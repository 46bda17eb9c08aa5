"""Bands around a curve, from its bootstrap draws (one per row)."""

import numpy as np

from catebench.stats.averages import critical_value


def pointwise_band(
    estimate: np.ndarray, draws: np.ndarray, level: float
) -> tuple[np.ndarray, np.ndarray]:
    """The estimate plus or minus a multiple of the draws' spread. NaN draws are passed over.

    Percentiles would need many hundreds of draws for a 99% band; this holds with a few dozen.
    """
    draws = np.ma.masked_invalid(np.reshape(draws, (-1, len(estimate))))
    counts = draws.count(axis=0)
    spread = np.ma.filled(draws.std(axis=0, ddof=1), np.nan) if len(draws) > 1 else np.nan
    margin = spread * np.array([critical_value(level, count - 1) for count in counts])
    return estimate - margin, estimate + margin


def sorted_band(
    estimate: np.ndarray, errors: np.ndarray, level: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The bias-corrected sorted effects and their uniform band.

    Algorithm 2.1 of Chernozhukov, Fernandez-Val and Luo (2018). `errors` are the draws less the
    curve that they vary around.
    """
    scale = np.subtract(*np.quantile(errors, [0.75, 0.25], axis=0)) / 1.349
    # A tree's quantile can sit on one value in most draws.
    scale = np.maximum(scale, errors.std(axis=0) / 2)
    largest = np.sort((np.abs(errors) / np.where(scale > 0, scale, np.inf)).max(axis=1))
    critical = largest[min(int(np.ceil(level * (len(errors) + 1) - 1e-9)), len(errors)) - 1]
    centre = estimate - errors.mean(axis=0)
    return np.sort(centre), np.sort(centre - critical * scale), np.sort(centre + critical * scale)
