"""Weighted means and regressions, with standard errors that sum over clusters."""

import numpy as np
import pandas as pd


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
    """The weighted mean and its standard error, which is NaN for a single cluster."""
    terms = cluster_terms(values, weight, cluster)
    error = terms.std(ddof=1) / np.sqrt(len(terms)) if len(terms) > 1 else np.nan
    return weighted_mean(values, weight), float(error)


def regression(
    columns: pd.DataFrame, target: np.ndarray, weight: np.ndarray, cluster: np.ndarray
) -> pd.DataFrame:
    """Weighted least squares with clustered (HC1) errors. Collinear columns are left out."""
    root = np.sqrt(weight)
    columns = columns.iloc[:, independent_columns(columns.to_numpy() * root[:, None])]
    scale = np.sqrt((columns.to_numpy() ** 2).mean(axis=0))
    x = columns.to_numpy() / scale
    bread = np.linalg.inv((x.T * weight) @ x)
    estimate = bread @ (x.T @ (weight * target))
    scores = x * (weight * (target - x @ estimate))[:, None]
    sums = pd.DataFrame(scores).groupby(cluster).sum().to_numpy()
    (n, k), c = x.shape, len(sums)
    variance = ((sums @ bread) ** 2).sum(axis=0) * c / (c - 1) * (n - 1) / max(n - k, 1)
    table = {"term": columns.columns, "estimate": estimate / scale, "se": variance**0.5 / scale}
    return pd.DataFrame(table)


def independent_columns(matrix: np.ndarray) -> list[int]:
    """The columns that are not combinations of those before them."""
    gram = matrix.T @ matrix
    size, kept = np.diag(gram).copy(), []
    for index in range(len(gram)):
        if gram[index, index] > 1e-9 * size[index] > 0:
            kept.append(index)
            gram = gram - np.outer(gram[index], gram[index]) / gram[index, index]
    return kept


def p_value(z: np.ndarray | float, n_clusters: float = np.inf) -> np.ndarray:
    """Two-sided, from the t distribution where the clusters are few."""
    from scipy.special import stdtr

    return 2 * stdtr(np.clip(n_clusters - 1, 1, 1e9), -np.abs(z))


def critical_value(level: float, n_clusters: float = np.inf) -> float:
    """Of a two-sided interval, from the same distribution."""
    from scipy.special import stdtrit

    return float(stdtrit(np.clip(n_clusters - 1, 1, 1e9), (1 + level) / 2))


def holm(p_values: np.ndarray) -> np.ndarray:
    """P-values adjusted for testing all of them."""
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)
