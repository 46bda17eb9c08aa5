"""Linear regression that learns how sparse to be.

Each group of columns has coefficients that are all zero, or normal with one of several variances.
The shares of those cases are estimated for each kind of group, by variational Bayes (as in Kim,
Wang, Carbonetto and Stephens 2024, here for groups).
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from catebench.trees.jit import kernel
from catebench_plugins.regressors.columns import Training
from catebench_plugins.regressors.noise import Noise, inflation

SWEEPS = 60
N_SIZES = 7
MAX_REACH = 3.0  # how far from zero a group's values may lie, in its prior standard deviations
ROWS_AT_ONCE = 10_000


def shrunk_coefficients(
    blocks: Callable[[slice], list[np.ndarray]],
    kinds: Sequence[int],
    is_line: np.ndarray,
    data: Training,
    residual: np.ndarray,
) -> tuple[float, list[np.ndarray]]:
    """The intercept, and each block's posterior mean by group and column.

    `blocks` gives arrays by group, column and row for some rows, and `kinds` the kind of each.
    The `residual` of an earlier fit shows the noise in each group.
    """
    sums = _Sums(blocks, data, residual)
    counts, widths = np.array(sums.shapes).T
    group = np.repeat(np.arange(counts.sum()), np.repeat(widths, counts))
    inflated = inflation(np.array([np.bincount(group, part) for part in sums.noise]))
    rotations = sums.rotations()

    def rotated(values: np.ndarray) -> np.ndarray:
        parts = zip(rotations, sums.by_block(values), strict=True)
        return np.vstack([(r @ part).reshape(-1, values.shape[1]) for r, part in parts])

    kept = np.concatenate([rotation.any(axis=2).ravel() for rotation in rotations])
    gram = rotated(rotated(sums.gram)[kept].T)[kept]
    ends = np.searchsorted(group[kept], np.arange(counts.sum() + 1))
    n_rows, scale = len(residual), sums.spread
    smallest = min(2 * max(inflated.min(), 1) / n_rows, 0.1)
    variances = np.append(0, np.geomspace(smallest, 1, N_SIZES - 1))
    moments, solution = rotated(sums.moments[:, None])[kept, 0] / scale, np.zeros((len(kept), 1))
    # Covariates that were screened out count as lines that are zero.
    by_group = np.repeat(kinds, counts), np.repeat(3.0 + data.n_dropped * is_line, counts), inflated
    solution[kept, 0] = scale * _sweep(gram, moments, ends, *by_group, variances, n_rows)
    found = [(s * r).sum(axis=1) for r, s in zip(rotations, sums.by_block(solution), strict=True)]
    return sums.level - sums.means @ np.concatenate([b.ravel() for b in found]), found


class _Sums:
    """What the fit needs of the centred, weighted columns, from a few clusters at a time."""

    def __init__(
        self, blocks: Callable[[slice], list[np.ndarray]], data: Training, residual: np.ndarray
    ) -> None:
        self._n_rows = count = len(residual)
        starts = np.unique(np.searchsorted(data.cluster, data.cluster[::ROWS_AT_ONCE]))
        chunks = [slice(*ends) for ends in pairwise([*starts, count])]

        def design(rows: slice) -> np.ndarray:
            parts = blocks(rows)
            self.shapes = [part.shape[:2] for part in parts]
            return np.vstack([part.reshape(-1, part.shape[2]) for part in parts])

        # Rows from all over give means near enough to centre on, and the sums then correct them.
        spaced, noise = slice(None, None, len(chunks)), Noise(data, residual)
        columns = design(spaced)
        self.means = columns @ data.weight[spaced] / data.weight[spaced].sum()
        self._reach = list(map(_reach, self.by_block(columns), self.by_block(self.means)))
        self.level, width = float(data.weight @ data.target / count), len(columns)
        target = noise.root * (data.target - self.level)
        self.spread, shift = float(np.sqrt(np.mean(target**2))), np.zeros(width)
        self.gram, self.moments = np.zeros((width, width)), np.zeros(width)
        self.noise = np.zeros((3, width))
        for rows in chunks:
            columns = design(rows) if len(chunks) > 1 else columns
            self.noise += noise.weigh(columns, self.means, rows)
            self.gram += columns @ columns.T
            self.moments += columns @ target[rows]
            shift += columns @ noise.root[rows] / count
        self.gram -= count * np.outer(shift, shift)
        self.means += shift

    def by_block(self, values: np.ndarray) -> list[np.ndarray]:
        """The rows of an array, by block, group and column."""
        spans = pairwise(np.cumsum([0, *(count * width for count, width in self.shapes)]))
        return [values[a:b].reshape(*s, -1) for (a, b), s in zip(spans, self.shapes, strict=True)]

    def rotations(self) -> list[np.ndarray]:
        """For each group, rows that make its columns orthogonal, with a total variance of 1.

        A group that lives on a few rows, such as a rare dummy, gets less: it must not fit them
        alone.
        """
        rotations, places = [], self.by_block(np.arange(len(self.gram)))
        for place, reach in zip(places, self._reach, strict=True):
            sizes, vectors = np.linalg.eigh(self.gram[place, place.swapaxes(1, 2)] / self._n_rows)
            kept = sizes > np.maximum(1e-4 * sizes[:, -1:], 1e-10)
            variance = np.maximum((sizes * kept).sum(axis=1), reach / MAX_REACH**2).clip(1e-300)
            rotations.append(
                vectors.swapaxes(1, 2) * (kept / np.sqrt(variance)[:, None])[..., None]
            )
        return rotations


def _reach(values: np.ndarray, means: np.ndarray) -> np.ndarray:
    """For each group, the greatest squared distance of a row from the mean."""
    squares = np.einsum("gkn,gkn->gn", values, values) - 2 * (means.swapaxes(1, 2) @ values)[:, 0]
    return squares.max(axis=1) + (means**2).sum(axis=(1, 2))


@kernel
def _sweep(
    gram: np.ndarray,
    moments: np.ndarray,
    ends: np.ndarray,
    kinds: np.ndarray,
    zeros: np.ndarray,
    inflated: np.ndarray,
    variances: np.ndarray,
    n_rows: int,
) -> np.ndarray:
    mean, unexplained = np.zeros(len(moments)), moments.copy()
    counts, cases = np.zeros((kinds.max() + 1, N_SIZES)), np.zeros((len(kinds), N_SIZES))
    variance = 1.0
    for sweep in range(SWEEPS):
        uncertainty = moved = 0.0
        for group in range(len(kinds)):
            own, noise = range(ends[group], ends[group + 1]), variance * inflated[group]
            odds, others, largest = cases[group], counts[kinds[group]], -np.inf
            for size in range(N_SIZES):
                # The prior shares are those of the kind's other groups, with a lean towards zero.
                others[size] -= odds[size]
                lean = 1 / N_SIZES if size else zeros[group] + len(kinds) * (sweep == 0)
                fit, cost = 0.0, (max(others[size], 0.0) + lean) ** -2
                for j in own:
                    signal, score = (
                        variances[size] * gram[j, j],
                        unexplained[j] + gram[j, j] * mean[j],
                    )
                    fit += score * score * variances[size] / (noise * (noise + signal))
                    cost *= 1 + signal / noise
                    if cost > 1e200:
                        fit, cost = fit - np.log(cost), 1.0
                odds[size] = (fit - np.log(cost)) / 2
                largest = max(largest, odds[size])
            total = 0.0
            for size in range(N_SIZES):
                odds[size] = np.exp(odds[size] - largest)
                total += odds[size]
            for size in range(N_SIZES):
                odds[size] /= total
                others[size] += odds[size]
            for j in own:
                kept = 0.0
                for size in range(N_SIZES):
                    signal = variances[size] * gram[j, j]
                    kept += odds[size] * signal / (noise + signal)
                uncertainty += kept
                change = kept * (unexplained[j] / gram[j, j] + mean[j]) - mean[j]
                row = gram[j]
                step = change * change * row[j] / noise
                if step > 1e-6:
                    mean[j] += change
                    moved += step
                    for other in range(len(row)):
                        unexplained[other] -= change * row[other]
        squares = float(n_rows)
        for j in range(len(mean)):
            squares -= mean[j] * (moments[j] + unexplained[j])
        variance = max(squares, 1e-9 * n_rows) / max(n_rows - uncertainty, n_rows / 4)
        if moved < 1e-3 and sweep >= 5:
            break
    return mean
