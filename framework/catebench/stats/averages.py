"""Weighted means with standard errors that sum over clusters, and p-values."""

from typing import Any

import numpy as np


def count_clusters(cluster: np.ndarray) -> int:
    """Among some rows. `np.unique` takes fifty times as long."""
    return int(np.count_nonzero(np.bincount(cluster)))


def weighted_mean(values: np.ndarray, weight: np.ndarray) -> float:
    return float(np.sum(values * weight) / np.sum(weight))


def weighted_variance(values: np.ndarray, weight: np.ndarray) -> float:
    return weighted_mean((values - weighted_mean(values, weight)) ** 2, weight)


def cluster_terms(values: np.ndarray, weight: np.ndarray, cluster: np.ndarray) -> np.ndarray:
    """One term per cluster, which average to the weighted mean and vary as it does."""
    mean = weighted_mean(values, weight)
    sums = np.bincount(cluster, weight * (values - mean))[np.bincount(cluster) > 0]
    return mean + sums * len(sums) / weight.sum()


def mean_with_error(
    values: np.ndarray, weight: np.ndarray, cluster: np.ndarray
) -> tuple[float, float]:
    """The weighted mean and its standard error (CR2), which is NaN for a single cluster."""
    mean, share = weighted_mean(values, weight), np.bincount(cluster, weight) / weight.sum()
    if share.max() > 1 - 1e-9:
        return mean, np.nan
    sums = np.bincount(cluster, weight * (values - mean)) / weight.sum()
    return mean, float(np.sqrt(np.sum(sums**2 / (1 - share))))


def independent_columns(matrix: np.ndarray) -> list[int]:
    """The columns that are not combinations of those before them."""
    gram = matrix.T @ matrix
    size, kept = np.diag(gram).copy(), []
    for index in range(len(gram)):
        if gram[index, index] > 1e-9 * size[index] > 0:
            kept.append(index)
            gram = gram - np.outer(gram[index], gram[index]) / gram[index, index]
    return kept


def p_value(z: np.ndarray | float, df: float = np.inf) -> np.ndarray:
    """Two-sided, from the t distribution."""
    from scipy.special import stdtr

    return 2 * stdtr(np.clip(df, 1, 1e9), -np.abs(z))


def critical_value(level: float, df: float = np.inf) -> float:
    """Of a two-sided interval, from the t distribution."""
    from scipy.special import stdtrit

    return float(stdtrit(np.clip(df, 1, 1e9), (1 + level) / 2))


def combined_p(p_values: Any, weights: Any = None) -> float:
    """One p-value for "none of these nulls is false", however the tests depend on each other.

    It is the Cauchy combination of Liu and Xie (2020). A p-value near 1 would veto the others,
    so they are capped.
    """
    quantiles = 1 / np.tan(np.pi * np.clip(p_values, 1e-300, 0.97))
    return float(np.arctan2(1, np.average(quantiles, weights=weights)) / np.pi)


def holm(p_values: np.ndarray) -> np.ndarray:
    """P-values adjusted for testing all of them."""
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)
