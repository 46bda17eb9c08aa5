"""The families of terms that the smooth regressor chooses from.

A family turns the standardised covariates, each a row of `x`, into an array by group, column and
row of the data, in the precision of `x`. A group's columns are shrunk together.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple, Self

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


class Terms(NamedTuple):
    family: Family
    kind: int
    of_effect: bool  # whether they are multiplied by the exposure, which is the centred treatment


@dataclass(frozen=True, eq=False)
class Lines(Family):
    def __call__(self, x: np.ndarray) -> np.ndarray:
        return x[:, None]


@dataclass(frozen=True, eq=False)
class Products(Family):
    """Of the covariates in each row of `columns`: none gives a constant."""

    columns: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return _products(x, np.ascontiguousarray(self.columns))[:, None]

    @classmethod
    def of_pairs(cls, columns: Iterable[int]) -> Self:
        return cls(np.array(list(combinations(columns, 2))))


@kernel
def _products(x: np.ndarray, columns: np.ndarray) -> np.ndarray:
    products = np.ones((len(columns), x.shape[1]), x.dtype)
    for group in range(len(columns)):
        for column in columns[group]:
            own, values = products[group], x[column]
            for row in range(len(own)):
                own[row] *= values[row]
    return products


@dataclass(frozen=True, eq=False)
class Splines(Family):
    """Bends at knots along each direction among some `columns`, less their linear part."""

    columns: np.ndarray
    directions: np.ndarray
    knots: np.ndarray
    slopes: np.ndarray

    @classmethod
    def along(cls, x: np.ndarray, columns: np.ndarray, directions: np.ndarray) -> Self:
        index = np.sort(directions @ x[columns, :: x.shape[1] // 5000 + 1])
        places = (np.linspace(0.05, 0.95, N_KNOTS) * index.shape[1]).astype(int)
        knots, centred = index[:, places], index - index.mean(axis=1, keepdims=True)
        centred /= np.maximum((centred**2).sum(axis=1, keepdims=True), 1e-300)
        # The slope of |index - knot| on the index, from sums to each knot. In all they are 1 and 0.
        below = (np.arange(index.shape[1])[:, None] <= places).astype(float)
        products, sums = (centred * index) @ below, centred @ below
        return cls(columns, directions, knots, 1 - 2 * (products - knots * sums))

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return _bends(
            self.directions.astype(x.dtype) @ x[self.columns],
            self.knots.astype(x.dtype),
            self.slopes.astype(x.dtype),
        )

    def times(self, coefficients: np.ndarray, x: np.ndarray) -> np.ndarray:
        return self.curves(coefficients, x).sum(axis=0)

    def curves(self, coefficients: np.ndarray, x: np.ndarray) -> np.ndarray:
        """That sum for each direction."""
        index, slopes = self.directions @ x[self.columns], (coefficients * self.slopes).sum(axis=1)
        return _curves(
            index, np.ascontiguousarray(self.knots), np.ascontiguousarray(coefficients), slopes
        )

    def take(self, chosen: np.ndarray) -> Self:
        if chosen.all():
            return self
        knots, slopes = self.knots[chosen], self.slopes[chosen]
        return replace(self, directions=self.directions[chosen], knots=knots, slopes=slopes)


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

    splines: Splines  # one along each of those covariates
    bends: np.ndarray
    slopes: np.ndarray
    means: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        lines = self.slopes[:, None] * x[self.splines.columns] - self.means[:, None]
        curves = (self.splines.curves(self.bends, x) + lines).astype(x.dtype)
        return Products.of_pairs(range(len(curves)))(curves)


@dataclass(frozen=True, eq=False)
class BellKernel(Family):
    """A kernel on a few covariates, through its values at some rows (Nystrom's method)."""

    columns: np.ndarray
    centres: np.ndarray
    whitening: np.ndarray

    @classmethod
    def on(cls, x: np.ndarray, columns: np.ndarray, rng: np.random.Generator) -> Self:
        """A centre that the others nearly make up is left out."""
        from scipy.linalg.lapack import dpstrf, dtrtri

        centres = x[columns[:, None], rng.integers(x.shape[1], size=N_CENTRES)]
        factor, order, rank, _ = dpstrf(_similarity(centres, centres), tol=1e-4, lower=True)
        whitening = dtrtri(np.tril(factor[:rank, :rank]), lower=True)[0]
        return cls(columns, np.ascontiguousarray(centres[:, order[:rank] - 1]), whitening)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        similarity = _similarity(self.centres.astype(x.dtype), x[self.columns])
        return (self.whitening.astype(x.dtype) @ similarity)[None]

    def times(self, coefficients: np.ndarray, x: np.ndarray) -> np.ndarray:
        return (coefficients[0] @ self.whitening) @ _similarity(self.centres, x[self.columns])


@kernel
def _similarity(centres: np.ndarray, x: np.ndarray) -> np.ndarray:
    """The rational quadratic kernel (1 + s / 32)^-32, for a scaled squared distance s.

    It is next to the Gaussian kernel exp(-s), which takes several times as long.
    """
    similarity = np.zeros((centres.shape[1], x.shape[1]), x.dtype)
    one, scale = x.dtype.type(1), x.dtype.type(1 / (32 * 1.5 * len(x)))
    for index in range(len(similarity)):
        own = similarity[index]
        for column in range(len(x)):
            values, centre = x[column], centres[column, index]
            for row in range(len(own)):
                own[row] += (values[row] - centre) * (values[row] - centre)
        for row in range(len(own)):
            value = one / (one + scale * own[row])
            for _ in range(5):
                value *= value
            own[row] = value
    return similarity
