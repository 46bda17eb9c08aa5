"""What a linear fit needs of its centred, weighted columns, from a few clusters at a time.

The columns are float32, which halves the work. Their cross products take most of it. A family that
serves both the outcome and the effect enters them once: within an arm, the effect's columns are the
outcome's times a constant.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from catebench.trees.jit import kernel
from catebench_plugins.regressors.bases import Terms
from catebench_plugins.regressors.columns import Training
from catebench_plugins.regressors.noise import Noise

ROWS_AT_ONCE = 5000


class _Layout:
    """The order in which columns are written: a constant, the target, each family's first use,
    and last the copies, which the cross products leave out."""

    def __init__(self, terms: Sequence[Terms], sizes: list[int]) -> None:
        families = [one.family for one in terms]
        first = [families.index(family) for family in families]
        self.starts, end = [0] * len(terms), 2
        for index in sorted(range(len(terms)), key=lambda index: first[index] != index):
            self.starts[index], end = end, end + sizes[index]
        spans = [start + np.arange(size) for start, size in zip(self.starts, sizes, strict=True)]
        # For the terms' columns and then the target: where each is, and where its first use is.
        self.place = np.concatenate([*spans, [1]])
        self.source = np.concatenate([*(spans[index] for index in first), [1]])


class CrossProducts:
    """Of the columns of all `terms`, in their order. A family that comes twice serves the outcome
    first.

    Attributes:
        shapes: The groups of each of the `terms`, and the columns in a group.
        gram: The columns' cross products.
        moments: Their products with the target, less its `level` and over its `spread`.
        noise: Each column's sums from `Noise`, under the `residual` of an earlier fit.
        reach: By group, the greatest squared distance of a row from the centre.
    """

    def __init__(self, terms: Sequence[Terms], data: Training, residual: np.ndarray) -> None:
        self._terms, self._data, self._noise = terms, data, Noise(data, residual)
        count = len(residual)
        self.level = float(data.weight @ data.target / count)
        self.spread = float(np.sqrt(data.weight @ (data.target - self.level) ** 2 / count))
        starts = np.unique(np.searchsorted(data.cluster, data.cluster[::ROWS_AT_ONCE]))
        chunks = [self._by_arm(np.arange(*ends)) for ends in pairwise([*starts, count])]

        # Rows from all over give means near enough to centre on, and the sums then correct them.
        spaced = self._by_arm(np.arange(0, count, len(chunks)))
        share = (data.weight[spaced] / data.weight[spaced].sum()).astype(np.float32)
        parts = self._parts(spaced)
        self._centres = [values @ (factor * share) for values, factor in parts]
        self._layout = _Layout(terms, [centre.size for centre in self._centres])
        self.shapes = [centre.shape for centre in self._centres]
        self.reach = [np.zeros(len(centre), np.float32) for centre in self._centres]

        width = self._layout.source.max() + 1
        self._sums = np.zeros((len(data.exposures), width, width))
        self.noise = np.zeros((3, len(self._layout.place) - 1))
        for rows in chunks:
            self._add(rows, self._parts(rows) if len(chunks) > 1 else parts)
        means, gram = self._over_arms()
        self.means, self.gram, self.moments = means[:-1], gram[:-1, :-1], gram[-1, :-1]

    def _by_arm(self, rows: np.ndarray) -> np.ndarray:
        return rows[np.argsort(self._data.arm[rows], kind="stable")]

    def _parts(self, rows: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each of the terms' values by group, column and row, and their factor by row."""
        data = self._data
        x, exposure = _taken(data.x, rows), data.exposures[data.arm[rows]].astype(np.float32)
        values = {family: family(x) for family in {one.family for one in self._terms}}
        factors = np.ones_like(exposure), exposure
        return [(values[one.family], factors[one.of_effect]) for one in self._terms]

    def _add(self, rows: np.ndarray, parts: list[tuple[np.ndarray, np.ndarray]]) -> None:
        data, layout, root = self._data, self._layout, self._noise.root[rows].astype(np.float32)
        columns = np.empty((len(layout.place) + 1, len(rows)), np.float32)
        columns[0], columns[1] = root, root * (data.target[rows] - self.level) / self.spread
        for (values, factor), centre, start, reach in zip(
            parts, self._centres, layout.starts, self.reach, strict=True
        ):
            _enter(np.ascontiguousarray(values), factor, centre, root, columns[start:], reach)
        self.noise += self._noise.sums(columns, rows)[:, layout.place[:-1]]
        ends = data.arm[rows].searchsorted(np.arange(len(self._sums) + 1))
        for sums, (start, end) in zip(self._sums, pairwise(ends), strict=True):
            sources = columns[: len(sums), start:end]
            sums += sources @ sources.T

    def _over_arms(self) -> tuple[np.ndarray, np.ndarray]:
        """The means and cross products. In an arm, a column is its source times a factor, plus an
        offset."""
        sums, place, source = self._sums, self._layout.place, self._layout.source
        centres = np.zeros(len(place) + 1)
        centres[place[:-1]] = np.concatenate([centre.ravel() for centre in self._centres])
        factors = np.where(source == place, 1, self._data.exposures[:, None])
        offsets, totals = factors * centres[source] - centres[place], factors * sums[:, 0, source]
        shift = (totals + sums[:, :1, 0] * offsets).sum(axis=0) / len(self._data.target)
        return centres[place] + shift, _combined(sums, source, factors, totals, offsets - shift)


@kernel
def _taken(x: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`x[:, rows]` as float32, in one pass."""
    taken = np.empty((len(x), len(rows)), np.float32)
    for index in range(len(x)):
        for position in range(len(rows)):
            taken[index, position] = x[index, np.uint64(rows[position])]
    return taken


@kernel
def _combined(
    sums: np.ndarray,
    source: np.ndarray,
    factors: np.ndarray,
    totals: np.ndarray,
    offsets: np.ndarray,
) -> np.ndarray:
    """`totals` are the sources' sums times their factors."""
    gram = np.zeros((len(source), len(source)))
    for first in range(len(source)):
        own = gram[first]
        for arm in range(len(sums)):
            factor, offset, total = factors[arm], offsets[arm], totals[arm]
            products, scale, shift = sums[arm, source[first]], factor[first], offset[first]
            whole = total[first] + shift * sums[arm, 0, 0]
            for other in range(len(source)):
                product = scale * factor[other] * products[np.uint64(source[other])]
                own[other] += product + shift * total[other] + whole * offset[other]
    return gram


@kernel
def _enter(
    values: np.ndarray,
    factor: np.ndarray,
    centres: np.ndarray,
    root: np.ndarray,
    columns: np.ndarray,
    reach: np.ndarray,
) -> None:
    """Write a block's centred columns times the `root`. Each group's `reach` rises to the greatest
    squared distance of a row from the centre."""
    distances = np.zeros(len(root), np.float32)
    for group in range(len(values)):
        for place in range(values.shape[1]):
            own, column, centre = (
                values[group, place],
                columns[group * values.shape[1] + place],
                centres[group, place],
            )
            for row in range(len(root)):
                value = own[row] * factor[row] - centre
                column[row] = value * root[row]
                distances[row] += value * value
        # Squares are in the order of their bits, and whole numbers can be compared eight at a time.
        bits, largest = distances.view(np.int32), np.int32(0)
        for row in range(len(root)):
            largest, bits[row] = max(largest, bits[row]), 0
        reach[group] = max(reach[group], np.int32(largest).view(np.float32))
