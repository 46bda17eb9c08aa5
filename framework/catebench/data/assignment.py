"""Who was assigned to which arm, and the groups of rows that the assignment seems to follow."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from catebench.data.schema import Schema
from catebench.stats.dispersion import Dispersion

MIN_LEVELS = 6  # Any learner copes with fewer.
_LARGE = 20  # units


@dataclass(frozen=True, eq=False)
class Grouping:
    """The rows that share a value of some columns."""

    name: str
    columns: tuple[Any, ...]  # the covariates that it is made of
    level: np.ndarray  # each row's, numbered from 0; a number's levels are in its order


@dataclass(frozen=True, eq=False)
class Assignment:
    """The rows of a study before it is a sample. A lost outcome is NaN."""

    rows: np.ndarray  # their positions in the frame
    treatment: np.ndarray
    outcome: np.ndarray
    weight: np.ndarray
    cluster: np.ndarray
    propensity: np.ndarray | None  # as declared, or the treated share of a declared block

    @cached_property
    def unit(self) -> np.ndarray:
        """What was assigned as one: the cluster if none has both arms, and otherwise the row."""
        is_by_cluster = (mean_by(self.cluster, self.treatment) % 1 == 0).all()
        return self.cluster if is_by_cluster else np.arange(len(self.rows))

    @cached_property
    def first_rows(self) -> np.ndarray:
        """One row for each unit."""
        return np.unique(self.unit, return_index=True)[1]

    @property
    def has_independent_units(self) -> bool:
        """If not, units within a cluster may have been assigned together."""
        return len(self.first_rows) == self.cluster.max() + 1

    def treated_shares(self, level: np.ndarray) -> np.ndarray:
        """For each row, the share of its level that is treated.

        A large level's share is weighted, since weights can make up for one arm's sampling. In a
        small one they would make the share depend on who was treated, so there units are counted.
        """
        part = pd.factorize(level * (self.unit.max() + 1) + self.unit)[0]
        count = 1 / np.bincount(part)[part]
        is_large = np.bincount(level, count)[level] >= _LARGE
        return mean_by(level, self.treatment, np.where(is_large, self.weight, count))

    def dispersion(self, level: np.ndarray) -> Dispersion | None:
        """How the treated share differs between levels; None if they cut through units."""
        first = self.first_rows
        if len(first) < len(level) and (level[first][self.unit] != level).any():
            return None
        expected = 0 if self.propensity is None else self.propensity[first]
        outcome = mean_by(self.unit, np.nan_to_num(self.outcome))[first]
        return Dispersion.of(level[first], self.treatment[first], expected, outcome)


def mean_by(level: np.ndarray, values: np.ndarray, weight: Any = 1.0) -> np.ndarray:
    """For each row, the mean of the values in its level."""
    weight = np.broadcast_to(weight, len(level))
    return np.bincount(level, weight * values)[level] / np.bincount(level, weight)[level]


def joint_levels(columns: Any) -> np.ndarray:
    """One level for each combination of the columns' values, in no meaningful order."""
    hashes = pd.util.hash_pandas_object(pd.DataFrame(columns), index=False)
    return pd.factorize(hashes, sort=True)[0]


def groupings(schema: Schema, codes: np.ndarray) -> Iterator[Grouping]:
    """The covariates that could be ids: as a category, a number, or a run of dummies."""
    run: list[int] = []
    taken = np.zeros(len(codes))
    for index, (covariate, column) in enumerate(zip(schema.covariates, codes.T, strict=True)):
        values = pd.unique(column)
        if MIN_LEVELS <= len(values) <= 0.75 * len(column):
            in_order = pd.factorize(column, sort=True, use_na_sentinel=False)[0]
            level = joint_levels(column) if covariate.levels else in_order
            yield Grouping(str(covariate.name), (covariate.name,), level)
        if len(values) == 2 and set(values) == {0, 1}:
            if (taken * column).any():
                yield from _dummies(schema, run, taken)
                run, taken = [], np.zeros(len(codes))
            run.append(index)
            taken += len(run) * column
    yield from _dummies(schema, run, taken)


def _dummies(schema: Schema, run: list[int], level: np.ndarray) -> Iterator[Grouping]:
    if len(run) >= MIN_LEVELS - 1:
        names = tuple(schema.names[index] for index in run)
        yield Grouping(f"{names[0]} to {names[-1]}", names, joint_levels(level))
