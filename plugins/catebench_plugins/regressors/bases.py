"""The families of terms that the smooth regressor chooses from.

A family turns the standardised covariates, each a row of `x`, into an array by group, column and
row of the data, in the precision of `x`. A group's columns are shrunk together.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from catebench.trees.jit import kernel

N_KNOTS = 9
N_CENTRES = 40


class Family:
    def __call__(self, x: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def times(self, coefficients: np.ndarray, x: np.ndarray) -> np.ndarray:
        """The sum of its columns, each times its coefficient."""
        return coefficients.ravel() @ self(x).reshape(coefficients.size, -1)


@dataclass(frozen=True, eq=False)
class Lines(Family):
    def __call__(self, x: np.ndarray) -> np.ndarray:
        return x[:, None]


@dataclass(frozen=True, eq=False)
class Products(Family):
    """Of the covariates in each row of `columns`: none gives a constant."""

    columns: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        products = np.ones((len(self.columns), x.shape[1]), x.dtype)
        for factors in self.columns.T:
            products *= x[factors]
        return products[:, None]


@dataclass(frozen=True, eq=False)
class Splines(Family):
    """Bends at knots along each direction, less their linear part."""

    directions: np.ndarray
    knots: np.ndarray
    slopes: np.ndarray

    @classmethod
    def along(cls, x: np.ndarray, directions: np.ndarray) -> Self:
        index = np.sort(directions @ x[:, :: x.shape[1] // 5000 + 1])
        places = (np.linspace(0.05, 0.95, N_KNOTS) * index.shape[1]).astype(int)
        knots, centred = index[:, places], index - index.mean(axis=1, keepdims=True)
        centred /= np.maximum((centred**2).sum(axis=1, keepdims=True), 1e-300)
        # The slope of |index - knot| on the index, from sums to each knot. In all they are 1 and 0.
        products, sums = (np.cumsum(v, axis=1)[:, places] for v in (centred * index, centred))
        return cls(directions, knots, 1 - 2 * (products - knots * sums))

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return _bends(
            self.directions.astype(x.dtype) @ x,
            self.knots.astype(x.dtype),
            self.slopes.astype(x.dtype),
        )

    def times(self, coefficients: np.ndarray, x: np.ndarray) -> np.ndarray:
        return self.curves(coefficients, x).sum(axis=0)

    def curves(self, coefficients: np.ndarray, x: np.ndarray) -> np.ndarray:
        """That sum for each direction."""
        index, slopes = self.directions @ x, (coefficients * self.slopes).sum(axis=1)
        return _curves(
            index, np.ascontiguousarray(self.knots), np.ascontiguousarray(coefficients), slopes
        )

    def take(self, chosen: np.ndarray) -> Splines:
        return Splines(self.directions[chosen], self.knots[chosen], self.slopes[chosen])


@kernel
def _bends(index: np.ndarray, knots: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    bends = np.empty((len(index), N_KNOTS, index.shape[1]), index.dtype)
    for group in range(len(index)):
        for place in range(N_KNOTS):
            values, own, knot, slope = (
                index[group],
                bends[group, place],
                knots[group, place],
                slopes[group, place],
            )
            for row in range(len(values)):
                own[row] = abs(values[row] - knot) - slope * values[row]
    return bends


@kernel
def _curves(
    index: np.ndarray, knots: np.ndarray, coefficients: np.ndarray, slopes: np.ndarray
) -> np.ndarray:
    curves = np.empty(index.shape)
    for group in range(len(index)):
        values, own, slope = index[group], curves[group], slopes[group]
        for row in range(len(values)):
            own[row] = -slope * values[row]
        for place in range(N_KNOTS):
            knot, factor = knots[group, place], coefficients[group, place]
            for row in range(len(values)):
                own[row] += factor * abs(values[row] - knot)
    return curves


@dataclass(frozen=True, eq=False)
class CurveProducts(Family):
    """The product of each two covariates' curves, which are lines plus bends."""

    columns: np.ndarray
    splines: Splines  # of those covariates alone
    bends: np.ndarray
    slopes: np.ndarray
    means: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        own = x[self.columns].astype(float)
        curves = (
            self.splines.curves(self.bends, own) + self.slopes[:, None] * own - self.means[:, None]
        )
        return Products(np.array(np.triu_indices(len(curves), 1)).T)(curves.astype(x.dtype))


@dataclass(frozen=True, eq=False)
class GaussianKernel(Family):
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
        return (self.whitening.astype(x.dtype) @ _similarity(self.centres, x[self.columns]))[None]

    def times(self, coefficients: np.ndarray, x: np.ndarray) -> np.ndarray:
        return (coefficients[0] @ self.whitening) @ _similarity(self.centres, x[self.columns])


def _similarity(centres: np.ndarray, x: np.ndarray) -> np.ndarray:
    """The squared distances are one product of two matrices."""
    left = np.vstack([-2 * centres, (centres**2).sum(axis=0), np.ones(centres.shape[1])])
    right = np.vstack([x, np.ones_like(x[0]), (x**2).sum(axis=0)])
    exponents = (left.T / (-1.5 * len(x))).astype(x.dtype) @ right
    return np.exp(exponents, out=exponents)
