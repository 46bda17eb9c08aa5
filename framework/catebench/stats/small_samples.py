"""Clustered errors for few or unequal clusters: CR2, with Satterthwaite's degrees of freedom.

After Bell and McCaffrey (2002), and Imbens and Kolesar (2016).
"""

import numpy as np

_BATCH_ROWS = 20_000  # It limits the memory for copies of the design.


def unshrunk_sums(
    basis: np.ndarray, weight: np.ndarray, residual: np.ndarray, cluster: np.ndarray
) -> np.ndarray:
    """Each cluster's sum of `basis` times `residual`, enlarged by as much as the fit shrank it.

    `basis` is the regression's design, with columns that are orthonormal under `weight`.
    """
    order, sizes = np.argsort(cluster, kind="stable"), np.bincount(cluster)
    starts, sums = np.cumsum(sizes) - sizes, np.zeros((len(sizes), basis.shape[1]))
    for size in np.unique(sizes[sizes > 0]):
        alike = np.flatnonzero(sizes == size)
        for batch in np.array_split(alike, 1 + len(alike) * size // _BATCH_ROWS):
            members = order[starts[batch, None] + np.arange(size)]
            blocks = basis[members]
            total = np.einsum("grk,gr->gk", blocks, residual[members])
            blocks *= np.sqrt(weight[members])[..., None]
            if size == 1:
                total *= _enlargement((blocks**2).sum(axis=2))
            else:
                _, lengths, directions = np.linalg.svd(blocks, full_matrices=False)
                along = np.einsum("gdk,gk->gd", directions, total) * (_enlargement(lengths**2) - 1)
                total += np.einsum("gdk,gd->gk", directions, along)
            sums[batch] = total
    return sums


def _enlargement(leverage: np.ndarray) -> np.ndarray:
    """A direction that one cluster fits alone leaves no residual, and is passed over."""
    return np.where(leverage < 1 - 1e-9, 1 / np.sqrt(np.maximum(1 - leverage, 1e-9)), 0)


def degrees_of_freedom(variance: np.ndarray, leverage: np.ndarray) -> float:
    """Of the CR2 variance of a weighted mean, from each cluster's expected part in that variance,
    and its `leverage`: its share of the weight.

    They are tr(M)^2 / tr(M^2) for M, the covariance of the clusters' adjusted residuals. That is
    diag(variance / (1 - leverage)) - a b' - b a', so no square matrix is needed.
    """
    v, root = variance / variance.sum(), np.sqrt(1 - leverage)
    diagonal, a, b = v / (1 - leverage), leverage / root, (v - leverage / 2) / root
    trace = diagonal.sum() - 2 * a @ b
    squares = diagonal @ diagonal - 4 * (diagonal * a) @ b + 2 * (a @ a * (b @ b) + (a @ b) ** 2)
    return float(trace**2 / squares)


def cluster_correlation(values: np.ndarray, cluster: np.ndarray) -> float:
    """The correlation of two centred values of one cluster, between 0 and 1."""
    sizes, squares = np.bincount(cluster), values @ values
    pairs, products = sizes @ (sizes - 1), np.sum(np.bincount(cluster, values) ** 2) - squares
    return (
        float(np.clip(products / pairs / (squares / len(values)), 0, 1)) if pairs and squares else 0
    )
