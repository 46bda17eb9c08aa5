"""A sparse, smooth regression: lines and splines first, then interactions of what mattered."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from catebench.contracts.regressor import Predictor, Problem, Regressor
from catebench.core.randomness import generator
from catebench_plugins.regressors.bases import (
    N_KNOTS,
    BellKernel,
    CurveProducts,
    Family,
    Lines,
    Products,
    Splines,
    Terms,
)
from catebench_plugins.regressors.columns import Scaling, Training
from catebench_plugins.regressors.cross_products import ROWS_AT_ONCE
from catebench_plugins.regressors.shrinkage import shrunk_coefficients

LINE, CURVE, PRODUCT, SURFACE, LEVEL = range(5)
MAX_COLUMNS = 400
MAX_CURVES = (12, 40)  # one for every 80 rows, within these limits
MAX_INTERACTING = 10


@dataclass(frozen=True, eq=False)
class Expansion:
    intercept: float
    terms: Sequence[Terms]
    coefficients: Sequence[np.ndarray]

    def __call__(self, x: np.ndarray, exposure: np.ndarray) -> np.ndarray:
        x, values = np.ascontiguousarray(x), np.full(len(exposure), self.intercept)
        for terms, b in zip(self.terms, self.coefficients, strict=True):
            part = terms.family.times(b, x)
            values += part * exposure if terms.of_effect else part
        return values


@dataclass(frozen=True, eq=False)
class SmoothFit:
    scaling: Scaling
    treated_share: float
    expansion: Expansion

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        parts = (matrix[rows] for rows in _chunks(len(matrix)))
        values = [self.expansion(self.scaling(m), m[:, -1] - self.treated_share) for m in parts]
        return np.concatenate([[], *values])


class Smooth(Regressor):
    """Lines, splines, products and kernels, with a shrinkage that is learned from the data."""

    is_thread_safe = True

    def fit_fold(self, problem: Problem, held: int) -> Predictor:
        """Given the treatment, the effect gets terms of its own, with their own shrinkage."""
        if (data := Training.of(problem, held, MAX_COLUMNS, reach=4)) is None:
            return problem.flat(held)
        exposure, parts = data.exposures[data.arm], [False, True][: 1 + problem.ends_in_treatment]
        curved = np.flatnonzero(~data.is_dummy)[: np.clip(len(exposure) // 80, *MAX_CURVES)]
        lines = Lines()
        splines = Splines.along(data.x, curved, np.eye(len(curved)))

        level = [Terms(Products(np.zeros((1, 0), int)), LEVEL, True)] * problem.ends_in_treatment
        families: list[tuple[Family, int]] = [
            (lines, LINE),
            *[(splines, CURVE)] * bool(len(curved)),
        ]
        terms = level + [Terms(*family, part) for part in parts for family in families]
        first = _expand(terms, data, data.target - problem.mean(held))
        fitted = [first(data.x[:, rows], exposure[rows]) for rows in _chunks(len(exposure))]
        residual = data.target - np.concatenate(fitted)

        noise, rng = data.weight @ residual**2, generator(problem.seed, "centres", held)
        terms, baseline = [*level], np.zeros(len(data.x))
        for part in parts:
            own = [
                b
                for t, b in zip(first.terms, first.coefficients, strict=True)
                if t.of_effect == part
            ]
            curves = _Curves(data, splines, *own[part:])
            # Where the effect shows little yet, what moves the outcome is the best guess.
            order = np.argsort(-(curves.spread + 0.03 * baseline), kind="stable")
            chance = np.sqrt(noise / (data.weight @ exposure**2 if part else len(residual)))
            found = [(lines, LINE), *curves.families(order, chance / len(residual) ** 0.5, rng)]
            terms += [Terms(*family, part) for family in found]
            baseline = curves.spread
        return SmoothFit(data.scaling, -data.exposures[0], _expand(terms, data, residual))


class _Curves:
    """What each covariate adds by itself to the outcome, or to the effect."""

    def __init__(
        self,
        data: Training,
        splines: Splines,
        slopes: np.ndarray,
        bends: np.ndarray | None = None,
    ) -> None:
        self._x, self._splines, self._slopes = data.x, splines, slopes[:, 0]
        # The covariates are standardised, so a line spreads as far as its slope.
        self._means, self.spread = np.zeros(len(slopes)), np.abs(self._slopes)
        self._bends, curved = np.zeros((len(slopes), N_KNOTS)), splines.columns
        if bends is not None:
            spaced = data.x[:, :: data.x.shape[1] // 1000 + 1]
            values = slopes[curved] * spaced[curved] + splines.curves(bends, spaced)
            self._bends[curved], self._means[curved] = bends, values.mean(axis=1)
            self.spread[curved] = values.std(axis=1)

    def families(
        self, order: np.ndarray, chance: float, rng: np.random.Generator
    ) -> list[tuple[Family, int]]:
        """Those of the covariates that come first. A spread near `chance` earns no surfaces."""
        x, spread, top = self._x, self.spread, order[:MAX_INTERACTING]
        curved = self._splines.columns
        matters = (curved[:, None] == top).any(axis=1) | (spread[curved] > chance)
        found: list[tuple[Family, int]] = [(self._splines.take(matters), CURVE)] * int(
            matters.any()
        )
        if len(top) > 1:
            found.append((Products.of_pairs(top), PRODUCT))
        strong = top[spread[top] > max(0.1 * spread.max(), 0.3 * chance)]
        if len(strong) < 2 or spread.max() < 1.5 * chance:
            return found

        five = strong[:5]
        parts = (
            self._bends[five] / spread[five, None],
            self._slopes[five] / spread[five],
            self._means[five] / spread[five],
        )
        found.append((CurveProducts(Splines.along(x, five, np.eye(len(five))), *parts), PRODUCT))
        # A function of one linear index, or of its rising or falling part alone.
        slopes = self._slopes[strong]
        has_both = bool(slopes.min() < 0 < slopes.max())
        directions = np.array([slopes, *[slopes.clip(min=0), slopes.clip(max=0)] * has_both])
        if len(directions := directions[np.count_nonzero(directions, axis=1) > 1]):
            directions /= np.linalg.norm(directions, axis=1, keepdims=True)
            found.append((Splines.along(x, strong, directions), SURFACE))
        sizes = sorted({min(size, len(strong)) for size in (2, 3, 5)})
        return found + [(BellKernel.on(x, strong[:size], rng), SURFACE) for size in sizes]


def _chunks(count: int) -> list[slice]:
    return [slice(start, start + ROWS_AT_ONCE) for start in range(0, count, ROWS_AT_ONCE)]


def _expand(terms: list[Terms], data: Training, residual: np.ndarray) -> Expansion:
    intercept, coefficients = shrunk_coefficients(terms, data, residual)
    return Expansion(intercept, terms, coefficients)
