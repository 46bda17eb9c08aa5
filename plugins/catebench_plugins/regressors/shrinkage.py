"""Linear regression that learns how sparse to be.

Each group of columns has coefficients that are all zero, or normal with one of several variances.
The shares of those cases are estimated for each kind of group, by variational Bayes (as in Kim,
Wang, Carbonetto and Stephens 2024, here for groups).
"""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from catebench.trees.jit import kernel
from catebench_plugins.regressors.columns import Training
from catebench_plugins.regressors.noise import Noise, inflation

SWEEPS = 60
N_SIZES = 7
MAX_REACH = 3.0  # how far from zero a group's values may lie, in its prior standard deviations
ROWS_AT_ONCE = 5000


class Block(NamedTuple):
    """Columns, as the product of `values` by group, column and row, and a `factor` by row.

    They are float32, which halves the work. Their sums are taken over few rows at a time.
    """

    values: np.ndarray
    factor: np.ndarray


def shrunk_coefficients(
    blocks: Callable[[slice], list[Block]],
    kinds: Sequence[int],
    is_line: np.ndarray,
    data: Training,
    residual: np.ndarray,
) -> tuple[float, list[np.ndarray]]:
    """The intercept, and each block's posterior mean by group and column.

    `blocks` gives the columns for some rows, and `kinds` the kind of each.
    The `residual` of an earlier fit shows the noise in each group.
    """
    sums = _Sums(blocks, data, residual)
    counts, widths = np.array(sums.shapes).T
    group = np.repeat(np.arange(counts.sum()), np.repeat(widths, counts))
    inflated = inflation(np.array([np.bincount(group, part) for part in sums.noise]))
    rotations = sums.rotations()

    def rotated(values: np.ndarray) -> np.ndarray:
        turned = np.empty(values.shape)
        for r, part, out in zip(rotations, *map(sums.by_block, (values, turned)), strict=True):
            (np.multiply if r.shape[1] == 1 else np.matmul)(r, part, out=out)
        return turned if kept.all() else turned[kept]

    kept = np.concatenate([rotation.any(axis=2).ravel() for rotation in rotations])
    gram = rotated(np.ascontiguousarray(rotated(sums.gram).T))
    ends = np.searchsorted(group[kept], np.arange(counts.sum() + 1))
    n_rows, scale = len(residual), sums.spread
    smallest = min(2 * max(inflated.min(), 1) / n_rows, 0.1)
    variances = np.append(0, np.geomspace(smallest, 1, N_SIZES - 1))
    moments, solution = rotated(sums.moments[:, None])[:, 0] / scale, np.zeros((len(kept), 1))
    # Covariates that were screened out count as lines that are zero.
    by_group = np.repeat(kinds, counts), np.repeat(3.0 + data.n_dropped * is_line, counts), inflated
    solution[kept, 0] = scale * _sweep(gram, moments, ends, *by_group, variances, n_rows)
    found = [(s * r).sum(axis=1) for r, s in zip(rotations, sums.by_block(solution), strict=True)]
    return sums.level - sums.means @ np.concatenate([b.ravel() for b in found]), found


class _Sums:
    """What the fit needs of the centred, weighted columns, from a few clusters at a time."""

    def __init__(
        self, blocks: Callable[[slice], list[Block]], data: Training, residual: np.ndarray
    ) -> None:
        self._n_rows = count = len(residual)
        starts = np.unique(np.searchsorted(data.cluster, data.cluster[::ROWS_AT_ONCE]))
        chunks = [slice(*ends) for ends in pairwise([*starts, count])]

        # Rows from all over give means near enough to centre on, and the sums then correct them.
        spaced, noise = slice(None, None, len(chunks)), Noise(data, residual)
        parts, share = (
            blocks(spaced),
            (data.weight[spaced] / data.weight[spaced].sum()).astype(np.float32),
        )
        centres = [values @ (factor * share) for values, factor in parts]
        self.shapes = [centre.shape for centre in centres]
        self.level, width = float(data.weight @ data.target / count), sum(c.size for c in centres)
        target = noise.root * (data.target - self.level)
        self.spread = float(np.sqrt(np.mean(target**2)))

        sums, self.noise = np.zeros((width + 2, width + 2)), np.zeros((3, width))
        self._reach = [np.zeros(len(centre), np.float32) for centre in centres]
        for rows in chunks:
            root = noise.root[rows].astype(np.float32)
            columns, start = np.empty((width + 2, len(root)), np.float32), 0
            parts = blocks(rows) if len(chunks) > 1 else parts
            for (values, factor), centre, reach in zip(parts, centres, self._reach, strict=True):
                _enter(np.ascontiguousarray(values), factor, centre, root, columns[start:], reach)
                start += centre.size
            columns[-2], columns[-1] = root, target[rows] / self.spread
            self.noise += noise.sums(columns[:-2], rows)
            sums += columns @ columns.T
        shift = sums[-2, :-2] / count
        self.gram, self.moments = (
            sums[:-2, :-2] - count * np.outer(shift, shift),
            sums[-1, :-2] * self.spread,
        )
        self.means = np.concatenate([centre.ravel() for centre in centres]) + shift

    def by_block(self, values: np.ndarray) -> list[np.ndarray]:
        """The rows of an array, by block, group and column."""
        spans = pairwise([0, *accumulate(count * width for count, width in self.shapes)])
        return [values[a:b].reshape(*s, -1) for (a, b), s in zip(spans, self.shapes, strict=True)]

    def rotations(self) -> list[np.ndarray]:
        """For each group, rows that make its columns orthogonal, with a total variance of 1.

        A group that lives on a few rows, such as a rare dummy, gets less: it must not fit them
        alone.
        """
        rotations, places = [], self.by_block(np.arange(len(self.gram)))
        for place, reach in zip(places, self._reach, strict=True):
            sizes, vectors = np.linalg.eigh(self.gram[place, place.swapaxes(1, 2)] / self._n_rows)
            kept = sizes > np.maximum(1e-4 * sizes[:, -1:], 1e-9)
            variance = np.maximum(
                (sizes * kept).sum(axis=1), reach.astype(float) / MAX_REACH**2
            ).clip(1e-300)
            rotations.append(
                vectors.swapaxes(1, 2) * (kept / np.sqrt(variance)[:, None])[..., None]
            )
        return rotations


@kernel
def _enter(
    values: np.ndarray,
    factor: np.ndarray,
    centres: np.ndarray,
    root: np.ndarray,
    columns: np.ndarray,
    reach: np.ndarray,
) -> None:
    """Write a block's centred columns times the `root`. Each group's `reach` rises to the greatest
    squared distance of a row from the centre."""
    distances = np.zeros(len(root), np.float32)
    for group in range(len(values)):
        for place in range(values.shape[1]):
            own, column, centre = (
                values[group, place],
                columns[group * values.shape[1] + place],
                centres[group, place],
            )
            for row in range(len(root)):
                value = own[row] * factor[row] - centre
                column[row] = value * root[row]
                distances[row] += value * value
        # Squares are in the order of their bits, and whole numbers can be compared eight at a time.
        bits, largest = distances.view(np.int32), np.int32(0)
        for row in range(len(root)):
            largest, bits[row] = max(largest, bits[row]), 0
        reach[group] = max(reach[group], np.int32(largest).view(np.float32))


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
    variance, fits = 1.0, np.empty(N_SIZES)
    for sweep in range(SWEEPS):
        uncertainty = moved = 0.0
        for group in range(len(kinds)):
            own, noise = range(ends[group], ends[group + 1]), variance * inflated[group]
            odds, others, largest = cases[group], counts[kinds[group]], -np.inf
            for size in range(N_SIZES):
                # The prior shares are those of the kind's other groups, with a lean towards zero.
                others[size] -= odds[size]
                lean = 1 / N_SIZES if size else zeros[group] + len(kinds) * (sweep == 0)
                fit, cost = 0.0, 1.0
                for j in own:
                    signal, score = (
                        variances[size] * gram[j, j],
                        unexplained[j] + gram[j, j] * mean[j],
                    )
                    fit += score * score * variances[size] / (noise * (noise + signal))
                    cost *= 1 + signal / noise
                    if cost > 1e200:
                        fit, cost = fit - np.log(cost), 1.0
                odds[size] = (max(others[size], 0.0) + lean) / np.sqrt(cost)
                fits[size], largest = fit, max(largest, fit)
            total = 0.0
            for size in range(N_SIZES):
                odds[size] *= np.exp((fits[size] - largest) / 2)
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
