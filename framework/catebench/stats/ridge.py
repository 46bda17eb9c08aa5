"""Cross-fitted ridge regression."""

import numpy as np

PENALTIES = np.geomspace(0.1, 1e7, 9)


def standardised(values: np.ndarray, weight: np.ndarray | None = None) -> np.ndarray:
    """Columns with mean 0 and variance 1; a constant one is 0."""
    varies = np.ptp(values, axis=0) > 1e-12 * np.abs(values).max(axis=0)
    centred = values - np.average(values, 0, weight)
    return centred / np.where(varies, np.sqrt(np.average(centred**2, 0, weight)), np.inf)


def held_out_ridge(
    matrix: np.ndarray, target: np.ndarray, weight: np.ndarray, fold: np.ndarray
) -> np.ndarray:
    """Each fold predicted from the others, with the penalty that predicts best.

    Outlying covariates are pulled in, and predictions stay within the range that was learned from.
    """
    x, paths = standardised(matrix).clip(-4, 4), np.empty((len(target), len(PENALTIES)))
    for held in np.unique(fold):
        rows = (fold != held) & (weight > 0)
        w, y = weight[rows] / weight[rows].mean(), target[rows]
        centre, level = np.average(x[rows], 0, w), np.average(y, weights=w)
        centred = x[rows] - centre
        sizes, vectors = np.linalg.eigh((centred.T * w) @ centred)
        moments = (w * (y - level)) @ centred @ vectors
        slopes = vectors @ (moments[:, None] / (sizes[:, None] + PENALTIES))
        paths[fold == held] = (level + (x[fold == held] - centre) @ slopes).clip(y.min(), y.max())
    return paths[:, (weight @ (paths - target[:, None]) ** 2).argmin()]
