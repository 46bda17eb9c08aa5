"""Linear regression that learns how sparse to be.

Each group of columns has coefficients that are all zero, or normal with one of several variances.
The shares of those cases are estimated for each kind of group, by variational Bayes (as in Kim,
Wang, Carbonetto and Stephens 2024, here for groups).
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from catebench.trees.jit import kernel

SWEEPS = 60
N_SIZES = 7
MAX_REACH = 3.0  # how far from zero a group's values may lie, in its prior standard deviations


def shrunk_coefficients(
    blocks: Sequence[np.ndarray],
    kinds: Sequence[int],
    target: np.ndarray,
    weight: np.ndarray,
    cluster: np.ndarray,
    residual: np.ndarray,
) -> list[np.ndarray]:
    """The posterior mean for each block of centred columns, given a centred target.

    The `residual` of an earlier fit shows how far clusters, weights and unequal variances raise
    the noise in each group.
    """
    root = np.sqrt(weight / weight.mean())
    rotations = [_rotation(block, root) for block in blocks]
    design = np.hstack([block @ r for block, r in zip(blocks, rotations, strict=True)])
    design *= root[:, None]
    widths = [rotation.shape[1] for rotation in rotations]
    ends, group = np.cumsum([0, *widths]), np.repeat(np.arange(len(blocks)), widths)
    gram = design.T @ design

    scores = design * (root * residual)[:, None]
    if len(np.unique(cluster)) < len(cluster):
        scores = pd.DataFrame(scores, copy=False).groupby(cluster, sort=False).sum().to_numpy()
    sandwich = np.bincount(group, np.einsum("ij,ij->j", scores, scores), len(blocks))
    assumed = np.bincount(group, np.diag(gram), len(blocks)) * np.mean((root * residual) ** 2)
    inflation = sandwich / np.where(assumed > 0, assumed, np.inf)
    inflation = np.maximum(inflation, max(np.median(inflation), 1))

    scale = np.sqrt(np.mean((target * root) ** 2)) or 1.0
    smallest = min(2 * inflation.min() / len(target), 0.1)
    variances = np.append(0, np.geomspace(smallest, 1, N_SIZES - 1))
    moments = (target * root / scale) @ design
    solution = scale * _sweep(
        gram, moments, ends, np.array(kinds), variances, inflation, len(target)
    )
    return [r @ solution[a:b] for r, a, b in zip(rotations, ends[:-1], ends[1:], strict=True)]


def _rotation(block: np.ndarray, root: np.ndarray) -> np.ndarray:
    """Makes a group's columns orthogonal, with a total variance of 1.

    A group that lives on a few rows, such as a rare dummy, gets less: it must not fit them alone.
    """
    scaled = block * root[:, None]
    sizes, vectors = np.linalg.eigh(scaled.T @ scaled)
    kept = sizes > max(1e-4 * sizes[-1], 1e-10 * len(root))
    reach = np.einsum("ij,ij->i", block, block).max() / MAX_REACH**2
    return vectors[:, kept] / np.sqrt(max(sizes[kept].sum() / len(root), reach, 1e-300))


@kernel
def _sweep(
    gram: np.ndarray,
    moments: np.ndarray,
    ends: np.ndarray,
    kinds: np.ndarray,
    variances: np.ndarray,
    inflation: np.ndarray,
    n_rows: int,
) -> np.ndarray:
    mean, unexplained = np.zeros(len(moments)), moments.copy()
    counts, odds = np.zeros((len(kinds), N_SIZES)), np.empty(N_SIZES)
    cases = np.zeros((len(kinds), N_SIZES))
    variance = 1.0
    for sweep in range(SWEEPS):
        uncertainty = 0.0
        for group in range(len(kinds)):
            first, last, kind = ends[group], ends[group + 1], kinds[group]
            noise, largest = variance * inflation[group], -np.inf
            for size in range(N_SIZES):
                # The prior shares are those of the kind's other groups, with a lean towards zero.
                counts[kind, size] -= cases[group, size]
                prior = 3.0 if size == 0 else 1.0 / N_SIZES
                waiting = len(kinds) if sweep == 0 and size == 0 else 0
                odds[size] = np.log(max(counts[kind, size], 0.0) + prior + waiting)
                for j in range(first, last):
                    ratio = variances[size] * gram[j, j] / noise
                    score = unexplained[j] + gram[j, j] * mean[j]
                    fit = score * score / (noise * gram[j, j]) * ratio / (1 + ratio)
                    odds[size] += (fit - np.log1p(ratio)) / 2
                largest = max(largest, odds[size])
            total = 0.0
            for size in range(N_SIZES):
                odds[size] = np.exp(odds[size] - largest)
                total += odds[size]
            for size in range(N_SIZES):
                cases[group, size] = odds[size] / total
                counts[kind, size] += cases[group, size]
            for j in range(first, last):
                kept = 0.0
                for size in range(N_SIZES):
                    ratio = variances[size] * gram[j, j] / noise
                    kept += cases[group, size] * ratio / (1 + ratio)
                uncertainty += kept
                change = kept * (unexplained[j] / gram[j, j] + mean[j]) - mean[j]
                mean[j] += change
                for other in range(len(mean)):
                    unexplained[other] -= change * gram[j, other]
        squares = float(n_rows)
        for j in range(len(mean)):
            squares -= mean[j] * (moments[j] + unexplained[j])
        variance = max(squares, 1e-9 * n_rows) / max(n_rows - uncertainty, n_rows / 4)
    return mean
