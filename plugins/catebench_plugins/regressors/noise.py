"""How far clusters, weights and unequal variances raise the variance of a column's slope."""

import numpy as np

from catebench.stats.small_samples import cluster_correlation
from catebench.trees.jit import kernel
from catebench_plugins.regressors.columns import Training


class Noise:
    """It takes the residual of an earlier fit."""

    def __init__(self, data: Training, residual: np.ndarray) -> None:
        self.root, self._cluster = np.sqrt(data.weight), data.cluster
        self._residual = self.root * residual / (np.sqrt(np.mean(data.weight * residual**2)) or 1)
        self._correlation = min(cluster_correlation(self._residual, data.cluster), 0.9)

    def weigh(
        self, columns: np.ndarray, means: np.ndarray, rows: slice = slice(None)
    ) -> np.ndarray:
        """Centre the columns of some whole clusters in place, and multiply them by the `root`.

        It returns each one's sum of squares, and two estimates of its score's variance: the
        sandwich, and that under equal correlation within clusters.
        """
        own = self.root[rows], self._residual[rows], self._cluster[rows]
        squares, sandwich, between = _weigh(columns, means, *own)
        return np.array([squares, sandwich, squares + self._correlation * (between - squares)])


def inflation(sums: np.ndarray) -> np.ndarray:
    """From those three sums. The sandwich is too small by chance at times, so it has a floor."""
    squares, sandwich, floor = np.maximum(sums, 1e-300)
    return np.maximum(sandwich, floor * max(np.median(sandwich / floor), 1)) / squares


@kernel
def _weigh(
    columns: np.ndarray,
    means: np.ndarray,
    root: np.ndarray,
    residual: np.ndarray,
    cluster: np.ndarray,
) -> np.ndarray:
    sums, last = np.zeros((3, len(columns))), len(root) - 1
    for index in range(len(columns)):
        column, mean = columns[index], means[index]
        squares = sandwich = between = score = total = 0.0
        for row in range(len(root)):
            column[row] = value = (column[row] - mean) * root[row]
            squares += value * value
            score += value * residual[row]
            total += value
            if row == last or cluster[row + 1] != cluster[row]:
                sandwich += score * score
                between += total * total
                score = total = 0.0
        sums[0, index], sums[1, index], sums[2, index] = squares, sandwich, between
    return sums
