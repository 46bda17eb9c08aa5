"""How far clusters, weights and unequal variances raise the variance of a column's slope."""

from typing import Any

import numpy as np

from catebench.stats.small_samples import cluster_correlation
from catebench.trees.jit import summing_kernel
from catebench_plugins.regressors.columns import Training


class Noise:
    """It takes the residual of an earlier fit."""

    def __init__(self, data: Training, residual: np.ndarray) -> None:
        self.root, self._cluster = np.sqrt(data.weight), data.cluster
        self._residual = self.root * residual / (np.sqrt(np.mean(data.weight * residual**2)) or 1)
        self._correlation = min(cluster_correlation(self._residual, data.cluster), 0.9)

    def sums(self, columns: np.ndarray, rows: Any = slice(None)) -> np.ndarray:
        """For centred columns of some whole clusters, times the `root`: each one's sum of squares,
        and two estimates of its score's variance. Those are the sandwich, and that under equal
        correlation within clusters."""
        residual, cluster = self._residual[rows].astype(columns.dtype), self._cluster[rows]
        squares, sandwich, between = _sums(columns, residual, cluster)
        return np.array([squares, sandwich, squares + self._correlation * (between - squares)])


def inflation(sums: np.ndarray) -> np.ndarray:
    """From those three sums. The sandwich is too small by chance at times, so it has a floor."""
    squares, sandwich, floor = np.maximum(sums, 1e-300)
    return np.maximum(sandwich, floor * max(np.median(sandwich / floor), 1)) / squares


@summing_kernel
def _sums(columns: np.ndarray, residual: np.ndarray, cluster: np.ndarray) -> np.ndarray:
    """The rows of a cluster may lie in several runs."""
    sums, zero = np.zeros((3, len(columns))), columns.dtype.type(0)
    ends, n_runs, first, last = np.empty(len(cluster), np.uint64), 0, cluster[0], cluster[0]
    for row in range(len(cluster)):
        first, last, ends[n_runs] = min(first, cluster[row]), max(last, cluster[row]), row + 1
        n_runs += row + 1 == len(cluster) or cluster[row + 1] != cluster[row]
    scores, totals = np.zeros((2, last - first + 1), columns.dtype)
    for index in range(len(columns)):
        column = columns[index]
        squares = sandwich = between = zero
        for row in range(len(column)):
            squares += column[row] * column[row]
            sandwich += (column[row] * residual[row]) ** 2
        sums[0, index], sums[1, index], sums[2, index] = squares, sandwich, squares
        if len(scores) == len(column):
            continue
        start = np.uint64(0)
        for end in ends[:n_runs]:
            score = total = zero
            for row in range(start, end):
                score, total = score + column[row] * residual[row], total + column[row]
            start, place = end, np.uint64(cluster[start] - first)
            scores[place], totals[place] = scores[place] + score, totals[place] + total
        sandwich = between = zero
        for own in range(len(scores)):
            sandwich, between = sandwich + scores[own] ** 2, between + totals[own] ** 2
            scores[own] = totals[own] = 0
        sums[1, index], sums[2, index] = sandwich, between
    return sums
