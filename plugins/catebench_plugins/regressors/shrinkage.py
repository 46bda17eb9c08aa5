"""Linear regression that learns how sparse to be.

Each group of columns has coefficients that are all zero, or normal with one of several variances.
The shares of those cases are estimated for each kind of group, by variational Bayes (as in Kim,
Wang, Carbonetto and Stephens 2024, here for groups).
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from catebench.trees.jit import kernel
from catebench_plugins.regressors.bases import Lines, Terms
from catebench_plugins.regressors.columns import Training
from catebench_plugins.regressors.cross_products import CrossProducts
from catebench_plugins.regressors.noise import inflation

SWEEPS = 60
N_SIZES = 7
_STEPS = np.linspace(1, 0, N_SIZES - 1)  # The variances are these powers of the smallest.
MAX_REACH = 3.0  # how far from zero a group's values may lie, in its prior standard deviations


def shrunk_coefficients(
    terms: Sequence[Terms], data: Training, residual: np.ndarray
) -> tuple[float, list[np.ndarray]]:
    """The intercept, and each family's posterior mean by group and column.

    The `residual` of an earlier fit shows the noise in each group.
    """
    sums, n_rows = CrossProducts(terms, data, residual), len(residual)
    counts, widths = np.array(sums.shapes).T
    group = np.repeat(np.arange(counts.sum()), np.repeat(widths, counts))
    inflated = inflation(np.array([np.bincount(group, part) for part in sums.noise]))
    spans = [slice(*ends) for ends in pairwise([0, *accumulate(counts * widths)])]

    def by_family(values: np.ndarray) -> list[np.ndarray]:
        """The rows of an array, by group and column."""
        return [values[s].reshape(*shape, -1) for s, shape in zip(spans, sums.shapes, strict=True)]

    def rotated(values: np.ndarray) -> np.ndarray:
        turned = np.empty(values.shape)
        for r, part, out in zip(rotations, by_family(values), by_family(turned), strict=True):
            (np.multiply if r.shape[1] == 1 else np.matmul)(r, part, out=out)
        return turned if kept.all() else turned[kept]

    rotations = [
        _rotations(sums.gram[place, place.swapaxes(1, 2)] / n_rows, reach)
        for place, reach in zip(by_family(np.arange(len(group))), sums.reach, strict=True)
    ]
    kept = np.concatenate([rotation.any(axis=2).ravel() for rotation in rotations])
    gram = rotated(np.ascontiguousarray(rotated(sums.gram).T))
    ends = np.searchsorted(group[kept], np.arange(counts.sum() + 1))
    smallest = min(2 * max(inflated.min(), 1) / n_rows, 0.1)
    variances = np.append(0, smallest**_STEPS)
    moments, solution = rotated(sums.moments[:, None])[:, 0], np.zeros((len(kept), 1))
    kinds = np.repeat([2 * one.kind + one.of_effect for one in terms], counts)
    # Covariates that were screened out count as lines that are zero.
    zeros = np.repeat([3.0 + data.n_dropped * isinstance(t.family, Lines) for t in terms], counts)
    swept = _sweep(gram, moments, ends, kinds, zeros, inflated, variances, n_rows)
    solution[kept, 0] = sums.spread * swept
    found = [(s * r).sum(axis=1) for r, s in zip(rotations, by_family(solution), strict=True)]
    return sums.level - sums.means @ np.concatenate([b.ravel() for b in found]), found


def _rotations(covariances: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """For each group, rows that make its columns orthogonal, with a total variance of 1.

    A group that lives on a few rows, such as a rare dummy, gets less: it must not fit them alone.
    """
    sizes, vectors = np.linalg.eigh(covariances)
    return _scaled(np.ascontiguousarray(sizes), np.ascontiguousarray(vectors), reach)


@kernel
def _scaled(sizes: np.ndarray, vectors: np.ndarray, reach: np.ndarray) -> np.ndarray:
    rotations = np.zeros(vectors.shape)
    for group in range(len(sizes)):
        own, variance = sizes[group], 0.0
        least = max(1e-4 * own[-1], 1e-9)
        for size in own:
            variance += size * (size > least)
        scale = 1 / np.sqrt(max(variance, reach[group] / MAX_REACH**2))
        for index in range(len(own)):
            for column in range(len(own) * (own[index] > least)):
                rotations[group, index, column] = scale * vectors[group, column, index]
    return rotations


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
