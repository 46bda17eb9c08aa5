"""Cross-fitted ridge regression."""

import numpy as np

from catebench.stats.cross_fitting import out_of_fold

PENALTIES = np.geomspace(0.1, 1e7, 9)
MAX_COLUMNS = 500  # in one regression
_WIDTHS = (2, 8, 32, 128)


def standardised(values: np.ndarray, weight: np.ndarray | None = None) -> np.ndarray:
    """Columns with mean 0 and variance 1; a constant one is 0."""
    varies = np.ptp(values, axis=0) > 1e-12 * np.abs(values).max(axis=0)
    centred = values - np.average(values, 0, weight)
    return centred / np.where(varies, np.sqrt(np.average(centred**2, 0, weight)), np.inf)


def held_out_ridge(
    matrix: np.ndarray, target: np.ndarray, weight: np.ndarray, fold: np.ndarray
) -> np.ndarray:
    """Each fold predicted from the others, with the penalty and the columns that predict best.

    Ridge cannot find a few columns among many, so those most correlated with the target are also
    tried alone. Outlying covariates are pulled in, and predictions stay within the range that was
    learned from.
    """
    x = standardised(matrix).clip(-4, 4)
    widths = [
        *(width for width in _WIDTHS if 4 * width <= x.shape[1]),
        min(x.shape[1], MAX_COLUMNS),
    ]

    def predict(held: int) -> np.ndarray:
        rows = (fold != held) & (weight > 0)
        w, y, learned = weight[rows] / weight[rows].mean(), target[rows], x[rows]
        centre, level = w @ learned / w.sum(), np.average(y, weights=w)
        moments = (w * (y - level)) @ learned
        best = np.argsort(-np.abs(moments), kind="stable")[: widths[-1]]
        centred, new = learned[:, best] - centre[best], (x[fold == held] - centre)[:, best]
        gram, paths = (centred.T * w) @ centred, []
        for width in widths:
            slopes = _ridge_path(gram[:width, :width], moments[best[:width]])
            paths.append(level + new[:, :width] @ slopes)
        return np.hstack(paths).clip(y.min(), y.max())

    paths = out_of_fold(fold, predict)
    return paths[:, (weight @ (paths - target[:, None]) ** 2).argmin()]


def _ridge_path(gram: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """A column of slopes per penalty. All their Cholesky factors take less than one `eigh`."""
    from scipy.linalg.lapack import dposv

    # LAPACK works in place on the transpose, which is the same matrix.
    systems = ((gram + penalty * np.eye(len(gram))).T for penalty in PENALTIES)
    return np.column_stack([dposv(a, moments, lower=True, overwrite_a=True)[1] for a in systems])
