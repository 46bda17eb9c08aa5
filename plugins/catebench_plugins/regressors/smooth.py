"""A sparse, smooth regression: lines and splines first, then interactions of what mattered."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Protocol

import numpy as np

from catebench.contracts.regressor import Flat, Predictor, Problem, Regressor
from catebench.core.randomness import generator
from catebench_plugins.regressors.shrinkage import shrunk_coefficients

LINE, CURVE, PRODUCT, SURFACE = range(4)
MAX_COLUMNS = 400
MAX_CURVES = 40
MAX_INTERACTING = 10
N_KNOTS = 9
N_CENTRES = 40


class Basis(Protocol):
    """A group of columns made from the standardised covariates."""

    def __call__(self, x: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class Product:
    columns: tuple[int, ...]

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return x[:, self.columns].prod(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Spline:
    """Bends at knots along a direction, less their linear part."""

    columns: Sequence[int]
    direction: np.ndarray
    knots: np.ndarray
    slopes: np.ndarray

    @classmethod
    def along(cls, x: np.ndarray, columns: Sequence[int], direction: np.ndarray) -> "Spline":
        index = x[:, columns] @ direction
        knots = np.unique(
            np.quantile(index[:: len(index) // 5000 + 1], np.linspace(0.05, 0.95, N_KNOTS))
        )
        centred = index - index.mean()
        slopes = centred @ np.abs(index[:, None] - knots) / (centred @ centred or 1)
        return cls(columns, direction, knots, slopes)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        index = (x[:, self.columns] @ self.direction)[:, None]
        return np.abs(index - self.knots) - index * self.slopes


@dataclass(frozen=True, eq=False)
class GaussianKernel:
    """A Gaussian kernel on a few covariates, through its values at some rows (Nystrom's method)."""

    columns: Sequence[int]
    centres: np.ndarray
    whitening: np.ndarray

    @classmethod
    def on(
        cls, x: np.ndarray, columns: Sequence[int], rng: np.random.Generator
    ) -> "GaussianKernel":
        centres = x[rng.integers(len(x), size=N_CENTRES)][:, columns]
        sizes, vectors = np.linalg.eigh(_similarity(centres, centres))
        kept = sizes > 1e-6 * sizes[-1]
        return cls(columns, centres, vectors[:, kept] / np.sqrt(sizes[kept]))

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return _similarity(x[:, self.columns], self.centres) @ self.whitening


def _similarity(rows: np.ndarray, centres: np.ndarray) -> np.ndarray:
    squares = (rows**2).sum(axis=1)[:, None] - 2 * rows @ centres.T + (centres**2).sum(axis=1)
    return np.exp(-squares / (1.5 * rows.shape[1]))


@dataclass(frozen=True, eq=False)
class Expansion:
    """An intercept plus a combination of each basis."""

    intercept: float
    terms: Sequence[tuple[Basis, np.ndarray]]

    def __call__(self, x: np.ndarray) -> np.ndarray:
        values = np.full(len(x), self.intercept)
        for basis, coefficients in self.terms:
            values += basis(x) @ coefficients
        return values


@dataclass(frozen=True, eq=False)
class Interaction:
    """The product of two fitted curves."""

    first: Expansion
    second: Expansion

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return (self.first(x) * self.second(x))[:, None]


@dataclass(frozen=True, eq=False)
class SmoothFit:
    columns: np.ndarray
    centre: np.ndarray
    spread: np.ndarray
    ends: np.ndarray  # of each standardised column: the fit is flat beyond the data
    expansion: Expansion

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        x = np.clip((matrix[:, self.columns] - self.centre) / self.spread, *self.ends)
        return self.expansion(np.asfortranarray(x))


class Smooth(Regressor):
    """Lines, splines, products and kernels, with a shrinkage that is learned from the data."""

    is_thread_safe = True

    def fit_fold(self, problem: Problem, held: int) -> Predictor:
        return _fit(problem, held)


def _fit(problem: Problem, held: int) -> Predictor:
    matrix, target, weight = problem.part(held)
    if len(target) < 10 or not np.ptp(target) or not np.ptp(matrix, axis=0).any():
        return Flat(problem.mean(held))
    cluster = problem.cluster[problem.rows(held)]
    columns = np.flatnonzero(np.ptp(matrix, axis=0) > 0)
    centre, spread = matrix[:, columns].mean(axis=0), matrix[:, columns].std(axis=0)
    x = (matrix[:, columns] - centre) / spread
    residual = target - problem.mean(held)
    order = np.argsort(-np.abs((weight * residual) @ x), kind="stable")[:MAX_COLUMNS]
    x = x[:, order]
    has_curve = np.array([len(np.unique(column[:2000])) > 2 for column in x.T])
    # Outliers are pulled in, so that no line or product hangs on a few rows. Dummies have none.
    ends = np.array([x.min(axis=0), x.max(axis=0)])
    ends = np.where(has_curve, ends.clip(-4, 4), ends)
    x = np.asfortranarray(x.clip(*ends))

    width = x.shape[1]
    curved = np.flatnonzero(has_curve)[:MAX_CURVES]
    bases: list[tuple[Basis, int]] = [(Product((column,)), LINE) for column in range(width)]
    bases += [(Spline.along(x, [column], np.ones(1)), CURVE) for column in curved]
    first = _expand(bases, x, target, weight, cluster, residual)

    parts = [[term] for term in first.terms[:width]]
    for column, term in zip(curved, first.terms[width:], strict=True):
        parts[column].append(term)
    slopes = np.array([part[0][1].item() for part in parts])
    bases += _interactions(x, parts, slopes, generator(problem.seed, "centres", held))
    second = _expand(bases, x, target, weight, cluster, target - first(x))
    return SmoothFit(columns[order], centre[order], spread[order], ends, second)


def _interactions(
    x: np.ndarray,
    parts: list[list[tuple[Basis, np.ndarray]]],
    slopes: np.ndarray,
    rng: np.random.Generator,
) -> list[tuple[Basis, int]]:
    """Among the covariates whose fitted curves vary most."""
    curves = [Expansion(0.0, part)(x) for part in parts]
    spread = np.array([curve.std() for curve in curves])
    top = [int(column) for column in np.argsort(-spread, kind="stable")[:MAX_INTERACTING]]
    bases: list[tuple[Basis, int]] = [(Product(pair), PRODUCT) for pair in combinations(top, 2)]

    strong = [column for column in top if spread[column] > 0.1 * spread.max()]
    fitted = [
        Expansion(-curves[c].mean() / spread[c], [(basis, b / spread[c]) for basis, b in parts[c]])
        for c in strong[:5]
    ]
    bases += [(Interaction(*pair), PRODUCT) for pair in combinations(fitted, 2)]
    # A function of one linear index, or of its rising or falling part alone.
    for chosen in (slopes != 0, slopes > 0, slopes < 0):
        if len(columns := [column for column in strong if chosen[column]]) > 1:
            direction = slopes[columns] / np.linalg.norm(slopes[columns])
            bases.append((Spline.along(x, columns, direction), SURFACE))
    sizes = sorted({min(size, len(strong)) for size in (2, 3, 5)} - {0, 1})
    return bases + [(GaussianKernel.on(x, strong[:size], rng), SURFACE) for size in sizes]


def _expand(
    bases: list[tuple[Basis, int]],
    x: np.ndarray,
    target: np.ndarray,
    weight: np.ndarray,
    cluster: np.ndarray,
    residual: np.ndarray,
) -> Expansion:
    share = weight / weight.sum()
    blocks = [basis(x) for basis, _ in bases]
    means = [share @ block for block in blocks]
    centred = [block - mean for block, mean in zip(blocks, means, strict=True)]
    kinds, level = [kind for _, kind in bases], share @ target
    coefficients = shrunk_coefficients(centred, kinds, target - level, weight, cluster, residual)
    intercept = level - sum(mean @ b for mean, b in zip(means, coefficients, strict=True))
    return Expansion(
        intercept, [(basis, b) for (basis, _), b in zip(bases, coefficients, strict=True)]
    )
