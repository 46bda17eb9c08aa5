"""Covariates as one byte each, so that a split is a 64-bit mask of the bins that go left."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from catebench.trees.jit import NONE, kernel, step

BINS = 64
MISSING = BINS - 1
OTHER_LEVEL = BINS - 2
_CATEGORY = -1  # in place of a number of cuts
_ROWS_AT_ONCE = 4096


class Bins(NamedTuple):
    codes: np.ndarray  # the bin of each row in each column
    categorical: np.ndarray
    two_valued: np.ndarray  # whether a column has only the bins 0 and 1
    # In a panel most columns are steady over a person's run of rows, which then count as one.
    run: np.ndarray  # empty where that would gain little
    steady: np.ndarray

    def of_columns(self, chosen: np.ndarray) -> Bins:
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

    @property
    def layout(self) -> tuple[int, int, int]:
        return self.source, _CATEGORY if self.cuts is None else len(self.cuts), self.first_level

    def bins_of_levels(self, count: int) -> np.ndarray:
        layout = np.array([[0, _CATEGORY, self.first_level]])
        return _bin(np.arange(count, dtype=float)[None], layout, np.empty((1, BINS)))[0]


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
        self._layout = np.array([column.layout for column in self.columns], int).reshape(-1, 3)
        self._cuts = np.full((len(self.columns), BINS), np.inf)
        for padded, column in zip(self._cuts, self.columns, strict=True):
            if column.cuts is not None:
                padded[: len(column.cuts)] = column.cuts

    def codes(self, matrix: np.ndarray) -> np.ndarray:
        """The bin of each row in each binned column."""
        codes = np.empty((len(matrix), len(self.columns)), np.uint8)
        for start in range(0, len(matrix), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            codes[rows] = _bin(
                np.array(matrix[rows].T, float, order="C"), self._layout, self._cuts
            ).T
        return codes

    def bin(self, matrix: np.ndarray, cluster: np.ndarray | None = None) -> Bins:
        return self.of_codes(self.codes(matrix), cluster)

    def of_codes(self, codes: np.ndarray, cluster: np.ndarray | None = None) -> Bins:
        categorical = self._layout[:, 1] == _CATEGORY
        run, steady = np.zeros(0, np.uint32), np.zeros(len(self.columns), bool)
        if (
            cluster is not None
            and (continues := cluster[1:] == cluster[:-1]).sum() > len(cluster) / 3
        ):
            run = np.append(0, np.cumsum(~continues)).astype(np.uint32)
            steady = ~(codes[1:] != codes[:-1])[continues].any(axis=0)
        return Bins(codes, categorical, codes.max(axis=0, initial=0) <= 1, run, steady)


@kernel
def _bin(by_source: np.ndarray, layout: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    bins = np.empty((len(layout), by_source.shape[1]), np.uint8)
    for column in range(len(layout)):
        source, n_cuts, first_level = layout[column]
        values, own, found = by_source[source], cuts[column], bins[column]
        for row in range(len(values)):
            if n_cuts == _CATEGORY:
                level = values[row] - first_level
                place = np.uint64(level if 0 <= level < OTHER_LEVEL else OTHER_LEVEL)
            else:
                place = _search(own, n_cuts, values[row])
            found[row] = MISSING if np.isnan(values[row]) else place
    return bins


@step
def _search(padded: np.ndarray, n_cuts: int, value: float) -> np.uint64:
    """numpy's `searchsorted` without its branches, which take most of its time."""
    below = NONE
    for width in (32, 16, 8, 4, 2, 1):
        if width <= n_cuts:
            below += np.uint64(width * (padded[below + np.uint64(width - 1)] < value))
    return below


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
        if total / most == cap:
            break
    cuts, count, reached, share = np.empty(most), 0, 0.0, 1
    for index in range(size - 1):
        reached += min(counts[index], cap) if index < size - 2 else np.inf
        is_due = size - 1 <= most
        while share <= most and reached >= total * share / (most + 1):
            is_due, share = True, share + 1
        if is_due:
            cuts[count], count = distinct[index] / 2 + distinct[index + 1] / 2, count + 1
    return cuts[:count]
