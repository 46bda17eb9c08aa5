"""Covariates as one byte each, so that a split is a 64-bit mask of the bins that go left."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from catebench.trees.jit import NONE, kernel

BINS = 64
MISSING = BINS - 1
OTHER_LEVEL = BINS - 2


class Bins(NamedTuple):
    codes: np.ndarray  # the bin of each row in each column
    categorical: np.ndarray
    two_valued: np.ndarray  # whether a column has only the bins 0 and 1
    # In a panel most columns are steady over a person's run of rows, which then count as one.
    run: np.ndarray  # empty where that would gain little
    steady: np.ndarray

    def of_columns(self, chosen: np.ndarray) -> "Bins":
        codes = np.ascontiguousarray(self.codes[:, chosen])
        return Bins(
            codes, self.categorical[chosen], self.two_valued[chosen], self.run, self.steady[chosen]
        )


@dataclass(frozen=True)
class BinnedColumn:
    """A numeric column has `cuts`: bin b holds the values up to cuts[b]. A categorical one holds
    the levels from `first_level` on, one a bin, and pools the rest in OTHER_LEVEL."""

    source: int
    cuts: np.ndarray | None = None
    first_level: int = 0
    is_finer: bool = False  # whether its cuts only refine those of an earlier column

    def bin(self, values: np.ndarray) -> np.ndarray:
        if self.cuts is not None:
            return _search(self.cuts.copy(), np.array(values, float))
        level = values - self.first_level
        bins = np.where((level >= 0) & (level < OTHER_LEVEL), level, OTHER_LEVEL)
        return np.where(np.isnan(values), MISSING, bins).astype(np.uint8)


class Binning:
    """Bins for a matrix in which NaN is missing, and a category is its level's number.

    `levels` counts each column's levels, and is 0 for a number. A covariate that needs more than
    63 bins spreads over several binned columns: a category always, and a number over up to
    `resolution` columns with interleaved cuts.
    """

    def __init__(self, matrix: np.ndarray, levels: np.ndarray, resolution: int = 1) -> None:
        self.n_sources = len(levels)
        self.columns: list[BinnedColumn] = []
        for source, count in enumerate(levels):
            if count:
                starts = range(0, count, OTHER_LEVEL)
                self.columns += [BinnedColumn(source, first_level=start) for start in starts]
            else:
                cuts = _cuts(np.sort(matrix[:, source].astype(float)), (MISSING - 1) * resolution)
                parts = max(1, -(-len(cuts) // (MISSING - 1)))
                self.columns += [
                    BinnedColumn(source, cuts[part::parts], is_finer=part > 0)
                    for part in range(parts)
                ]

    def bin(self, matrix: np.ndarray, cluster: np.ndarray | None = None) -> Bins:
        by_column = np.empty((len(self.columns), len(matrix)), dtype=np.uint8)
        for index, column in enumerate(self.columns):
            by_column[index] = column.bin(matrix[:, column.source])
        categorical = np.array([column.cuts is None for column in self.columns])
        run, steady = np.zeros(0, np.uint32), np.zeros(len(self.columns), bool)
        if (
            cluster is not None
            and (continues := cluster[1:] == cluster[:-1]).sum() > len(cluster) / 3
        ):
            run = np.append(0, np.cumsum(~continues)).astype(np.uint32)
            steady = ~((by_column[:, 1:] != by_column[:, :-1]) & continues).any(axis=1)
        two_valued = by_column.max(axis=1, initial=0) <= 1
        return Bins(np.ascontiguousarray(by_column.T), categorical, two_valued, run, steady)


@kernel
def _search(cuts: np.ndarray, values: np.ndarray) -> np.ndarray:
    """numpy's `searchsorted` without its branches, which take most of its time."""
    padded, bins = np.full(BINS, np.inf), np.empty(len(values), np.uint8)
    for index in range(len(cuts)):
        padded[index] = cuts[index]
    for row in range(len(values)):
        below = NONE
        for width in (32, 16, 8, 4, 2, 1):
            if width <= len(cuts):
                below += np.uint64(width * (padded[below + np.uint64(width - 1)] < values[row]))
        bins[row] = MISSING if np.isnan(values[row]) else below
    return bins


@kernel
def _cuts(ordered: np.ndarray, most: int) -> np.ndarray:
    """Midpoints between the distinct values, thinned to bins of about equal size."""
    distinct, counts, size = np.empty(len(ordered)), np.zeros(len(ordered)), 0
    for value in ordered:
        if not np.isnan(value):
            size += size == 0 or value != distinct[size - 1]
            distinct[size - 1] = value
            counts[size - 1] += 1
    # A mass point, such as zero earnings, takes one bin and leaves the others to the rest.
    cap = total = np.inf
    for _ in range(7):
        cap, total = total / most, 0.0
        for index in range(size):
            total += min(counts[index], cap)
    cuts, count, reached, share = np.empty(most), 0, 0.0, 1
    for index in range(size - 1):
        reached += min(counts[index], cap) if index < size - 2 else np.inf
        is_due = size - 1 <= most
        while share <= most and reached >= total * share / (most + 1):
            is_due, share = True, share + 1
        if is_due:
            cuts[count], count = distinct[index] / 2 + distinct[index + 1] / 2, count + 1
    return cuts[:count]
