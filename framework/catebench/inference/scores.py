"""A linear score, and the averages, contrasts and projections that any score has."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from catebench.inference.estimate import Estimate, joint_p
from catebench.stats.averages import independent_columns
from catebench.stats.ridge import standardised
from catebench.stats.small_samples import cluster_correlation, degrees_of_freedom, unshrunk_sums


@dataclass(frozen=True, eq=False)
class Score:
    """In any group that covariates define, the effect is sum(weight values) / sum(weight mass)."""

    values: np.ndarray
    mass: np.ndarray  # how much each row counts in the population that the effect is for
    noise: np.ndarray  # what multiplies the outcome's noise in `values`
    weight: np.ndarray
    cluster: np.ndarray

    def take(self, rows: Any) -> Score:
        parts = self.values, self.mass, self.noise, self.weight, self.cluster
        return Score(*(part[rows] for part in parts))

    def reweighted(self, factor: np.ndarray) -> Score:
        return replace(self, weight=self.weight * factor)

    @cached_property
    def population(self) -> np.ndarray:
        return self.weight * self.mass

    @cached_property
    def residual(self) -> np.ndarray:
        """What the average effect leaves of the values."""
        left = self.values - self.mass * (self.weight @ self.values) / self.population.sum()
        # Without noise, what is left is rounding, which a test must not take for a pattern.
        return left * (np.abs(left).max() > 1e-9 * np.abs(self.values).max())

    def average(self) -> Estimate:
        return self.combination(1 / self.population.sum())

    def slope(self, feature: np.ndarray) -> Estimate:
        """The covariance of the effect with a feature, with its error if the effect is constant."""
        centred = feature - np.average(feature, weights=self.population)
        return self.combination(centred * (feature != feature[0]).any() / self.population.sum())

    def unrelated_p(self, features: Sequence[np.ndarray]) -> float:
        """The joint test that the effect covaries with none of the features.

        One that the others determine, such as the last of some strata, would add only rounding.
        """
        if len(features) == 1:
            return self.slope(features[0]).p
        design = np.column_stack([np.ones(len(self.values)), *features])
        kept = independent_columns(design * np.sqrt(self.population)[:, None])[1:]
        return joint_p([[self.slope(design[:, column]) for column in kept]]) if kept else np.nan

    def combination(self, factor: Any, residual: np.ndarray | None = None) -> Estimate:
        """The sum of the weighted values times a `factor` that their own outcomes do not move."""
        loading = self.weight * factor
        terms = loading * (self.residual if residual is None else residual)
        influence = self._by_cluster(terms) / np.sqrt(1 - self._leverage(loading))
        return self._estimate(loading, influence)

    def projection(self, columns: pd.DataFrame) -> dict[str, Estimate]:
        """The best linear fit to the effects, by term. Collinear columns are left out."""
        x = columns.to_numpy(float)
        terms, estimate = self._regression(x)
        rows = np.eye(1 + x.shape[1])[[0, *terms + 1]]
        return dict(zip(["(intercept)", *columns.columns[terms]], map(estimate, rows), strict=True))

    def fitted(self, x: np.ndarray, points: np.ndarray) -> list[Estimate]:
        """That fit on the columns `x`, at each row of `points`."""
        estimate = self._regression(x)[1]
        return [estimate(np.append(1, point)) for point in points]

    def _regression(self, x: np.ndarray) -> tuple[np.ndarray, Callable[[np.ndarray], Estimate]]:
        """The columns that were kept, and the estimate of any combination of the intercept and
        all slopes."""
        centre = np.average(x, axis=0, weights=self.population)
        spread = np.sqrt(np.average((x - centre) ** 2, axis=0, weights=self.population))
        basis = np.column_stack([np.ones(len(x)), standardised(x, self.population)])
        kept = independent_columns(basis * np.sqrt(self.population)[:, None])
        basis, terms = basis[:, kept], np.array(kept[1:], dtype=int) - 1
        to_basis = np.linalg.inv(np.linalg.cholesky((basis.T * self.population) @ basis)).T
        basis = basis @ to_basis
        residual = self.values - self.mass * (basis @ ((self.weight * self.values) @ basis))
        sums = unshrunk_sums(basis, self.population, self.weight * residual, self._clusters[0])
        own_scales = np.diag(np.append(1, 1 / spread[terms]))
        own_scales[0, 1:] = -centre[terms] / spread[terms]

        def estimate(factors: np.ndarray) -> Estimate:
            row = factors[kept] @ own_scales @ to_basis
            return self._estimate(self.weight * (basis @ row), sums @ row)

        return terms, estimate

    def _estimate(self, loading: np.ndarray, influence: np.ndarray) -> Estimate:
        by_cluster = pd.Series(influence, self._clusters[1])
        if not loading.any():
            return Estimate(0.0, 0.0, influence=by_cluster)
        size, shared = np.abs(loading * self.noise), self._correlation
        expected = (1 - shared) * self._by_cluster(size**2) + shared * self._by_cluster(size) ** 2
        df = degrees_of_freedom(expected, self._leverage(loading))
        se = float(np.sqrt(influence @ influence))
        return Estimate(float(loading @ self.values), se, df, influence=by_cluster)

    def _leverage(self, loading: np.ndarray) -> np.ndarray:
        parts = self._by_cluster(loading**2 * self.mass / self.weight)
        return np.minimum(parts / (parts.sum() or 1), 1 - 1e-6)

    def _by_cluster(self, values: np.ndarray) -> np.ndarray:
        number, ids = self._clusters
        return values if len(ids) == len(values) else np.bincount(number, values)

    @cached_property
    def _clusters(self) -> tuple[np.ndarray, pd.Index]:
        number, ids = pd.factorize(self.cluster)
        return number, pd.Index(ids)

    @cached_property
    def _correlation(self) -> float:
        typical = np.maximum(np.abs(self.noise), np.abs(self.noise).mean())
        return cluster_correlation(self.residual / typical, self._clusters[0])
