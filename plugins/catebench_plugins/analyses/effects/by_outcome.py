"""The mean CATE of groups that are defined by their untreated outcome."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from catebench import HeldOut
from catebench.data.privacy import too_few
from catebench.inference.bands import pointwise_band, sample_df
from catebench.stats.quantiles import quantile_groups

CORRECTED = (
    "The estimate's interval covers what this estimator gives on average, which smoothing pulls "
    "towards the average effect. The corrected value adds what the doubly robust scores say it "
    "misses, so its interval covers the true mean CATE, and it hardly depends on the estimator."
)
HEADINGS = {"corrected": "Corrected for smoothing"}


def mean_effects(
    held_out: HeldOut, groups: Callable[[HeldOut], list[np.ndarray]], level: float
) -> pd.DataFrame:
    """A row per group of controls, with bootstrap bands. `groups` gives their masks.

    A group of too few units is blank.
    """

    def means(draw: HeldOut) -> np.ndarray:
        weight = draw.sample.arm_weight * (1 - draw.sample.treatment)
        shares = np.array([weight * mask for mask in groups(draw)])
        total = np.where(shares.any(axis=1), shares.sum(axis=1), np.nan)
        curves = (draw.ranking, draw.ranking + _missed(draw))
        return np.concatenate([(shares * values).sum(axis=1) / total for values in curves])

    sample = held_out.sample
    is_small = [
        too_few(sample.cluster[mask & (sample.treatment == 0)]) for mask in groups(held_out)
    ]
    estimate = np.where(np.tile(is_small, 2), np.nan, means(held_out))
    draws = np.array([means(draw) for draw in held_out.bootstrap])
    lower, upper = pointwise_band(estimate, draws, level, sample_df(sample))
    columns = np.array([estimate, lower, upper]).reshape(3, 2, -1)
    names = [["estimate", "lower", "upper"], ["corrected", "corrected_lower", "corrected_upper"]]
    return pd.DataFrame({names[j][i]: columns[i, j] for j in range(2) for i in range(3)})


def _missed(held_out: HeldOut) -> np.ndarray:
    """The mean score less prediction among other clusters' rows with a similar predicted Y(0).

    Smoothing shrinks an estimator towards the average effect, and no bootstrap sees that bias.
    """
    sample = held_out.sample
    count = int(np.clip(np.sqrt(sample.n_clusters) / 2, 2, 30))
    group = quantile_groups(sample.outcome_0, sample.weight, count)
    own = pd.factorize(group * sample.n_clusters + sample.cluster)[0]

    def of_others(values: np.ndarray) -> np.ndarray:
        return np.bincount(group, values)[group] - np.bincount(own, values)[own]

    weight = of_others(sample.weight)
    missed = of_others(sample.weight * (sample.dr_score - held_out.ranking))
    return missed / np.where(weight > 1e-9, weight, np.inf)
