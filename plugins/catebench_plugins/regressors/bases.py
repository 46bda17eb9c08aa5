"""The families of terms that the smooth regressor chooses from.

A family turns the standardised covariates, each a row of `x`, into an array by group, column and
row of the data. A group's columns are shrunk together.
"""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

N_KNOTS = 9
N_CENTRES = 40


class Family(Protocol):
    def __call__(self, x: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class Products:
    """Of the covariates in each row of `columns`: none gives a constant, and one a line."""

    columns: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return x[self.columns].prod(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Splines:
    """Bends at knots along each direction, less their linear part."""

    directions: np.ndarray
    knots: np.ndarray
    slopes: np.ndarray

    @classmethod
    def along(cls, x: np.ndarray, directions: np.ndarray) -> Self:
        index = np.sort(directions @ x[:, :: x.shape[1] // 5000 + 1])
        knots = index[:, (np.linspace(0.05, 0.95, N_KNOTS) * index.shape[1]).astype(int), None]
        centred = index - index.mean(axis=1, keepdims=True)
        centred /= np.maximum((centred**2).sum(axis=1, keepdims=True), 1e-300)
        return cls(directions, knots, np.abs(index[:, None] - knots) @ centred[..., None])

    def __call__(self, x: np.ndarray) -> np.ndarray:
        index = (self.directions @ x)[:, None]
        bends = index - self.knots
        np.abs(bends, out=bends)
        bends -= index * self.slopes
        return bends

    def take(self, chosen: np.ndarray) -> "Splines":
        return Splines(self.directions[chosen], self.knots[chosen], self.slopes[chosen])


@dataclass(frozen=True, eq=False)
class CurveProducts:
    """The product of each two covariates' curves, which are given by their values on a grid."""

    columns: np.ndarray
    grids: np.ndarray
    values: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        curves = np.array(list(map(np.interp, x[self.columns], self.grids, self.values)))
        first, second = np.triu_indices(len(curves), 1)
        return (curves[first] * curves[second])[:, None]


@dataclass(frozen=True, eq=False)
class GaussianKernel:
    """A Gaussian kernel on a few covariates, through its values at some rows (Nystrom's method)."""

    columns: np.ndarray
    centres: np.ndarray
    whitening: np.ndarray

    @classmethod
    def on(cls, x: np.ndarray, columns: np.ndarray, rng: np.random.Generator) -> Self:
        centres = x[np.ix_(columns, rng.integers(x.shape[1], size=N_CENTRES))]
        sizes, vectors = np.linalg.eigh(_similarity(centres, centres))
        kept = sizes > 1e-6 * sizes[-1]
        return cls(columns, centres, (vectors[:, kept] / np.sqrt(sizes[kept])).T)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return (self.whitening @ _similarity(self.centres, x[self.columns]))[None]


def _similarity(centres: np.ndarray, x: np.ndarray) -> np.ndarray:
    squares = (centres**2).sum(axis=0)[:, None] - 2 * centres.T @ x + (x**2).sum(axis=0)
    return np.exp(squares / (-1.5 * len(x)))
