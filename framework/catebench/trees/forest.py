"""Honest forests on whole clusters, for a conditional mean or a conditional slope."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from catebench.errors import Unsupported, require_range
from catebench.parallel import thread_map
from catebench.sampling import generator, seed_sequence
from catebench.trees.bagging import add_leaf_means, count_splits, draw_rows, fill_leaves
from catebench.trees.binning import Binning, Bins
from catebench.trees.growing import Tree, grow, route
from catebench.trees.rules import MEAN, SLOPE, Rule
from catebench.trees.targets import Mean, Slope


@dataclass(frozen=True)
class ForestSettings:
    n_trees: int
    min_leaf: int = 5  # rows; for a slope, rows on each side of the node's mean exposure
    bag_share: float = 0.5  # of the clusters; half of a bag grows the tree
    column_share: float | None = None  # None: about min(p, sqrt(p) + 20) columns per split
    columns_per_tree: bool = False  # draw that share once per tree, not at every split
    balance: float = 0.05

    def __post_init__(self) -> None:
        require_range("n_trees", self.n_trees, 1)
        require_range("min_leaf", self.min_leaf, 1)
        require_range("bag_share", self.bag_share, 0.01, 0.95)
        require_range("column_share", 1 if self.column_share is None else self.column_share, 0, 1)


class _Member(NamedTuple):
    tree: Tree
    means: np.ndarray


class Forest:
    """Trees come in pairs that share a bag, which is what gives a forest its standard errors.

    Rows of zero weight train nothing but still get out-of-bag predictions. Where a method takes
    `matrix`, None stands for the training rows, each predicted without its cluster. The
    splits follow the `target`, unless another one is given as `grown_on`.
    """

    def __init__(
        self,
        matrix: np.ndarray,
        levels: np.ndarray,
        target: Mean | Slope,
        cluster: np.ndarray,
        settings: ForestSettings,
        seed: int,
        keep_trees: bool = True,
        grown_on: Mean | None = None,
    ) -> None:
        self._target, self._settings = target, settings
        self._binning = Binning(matrix, levels)
        self._bins = self._binning.bin(matrix, cluster)
        self._cluster = np.unique(cluster, return_inverse=True)[1].astype(np.uint32)
        self._active = target.weight > 0
        self._pool = np.unique(self._cluster[self._active])
        self._bag_size = max(1, int(settings.bag_share * len(self._pool)))
        words = seed_sequence(seed, "trees").generate_state(3 * settings.n_trees, np.uint64)
        self._seeds = words.reshape(-1, 3)  # of the bag, its halves and the splits
        self._seeds[1::2, 0] = self._seeds[: settings.n_trees - 1 : 2, 0]
        self._members: list[_Member | None] = [None] * settings.n_trees
        grower = self._grower(grown_on or target, seed, keep_trees)
        self._out_of_bag = self._sum_over_trees(grower, self._blank(self._bins))

    def predict(self, matrix: np.ndarray | None = None, n_trees: int | None = None) -> np.ndarray:
        """The estimate from the leaves' moments, averaged over the first `n_trees` trees."""
        return self._target.solve(self._moments(matrix, self._bin(matrix), n_trees))

    def predict_std(self, matrix: np.ndarray | None = None) -> np.ndarray:
        """Standard errors from the spread of the linearised estimate between and within pairs."""
        from scipy.special import log_ndtr

        if self._settings.n_trees < 50:
            raise Unsupported("Standard errors need at least 50 trees. Raise n_trees.")
        bins = self._bin(matrix)
        moments = self._moments(matrix, bins)
        gradient = self._target.gradient(moments / moments[:, -1:])

        def add_pair(index: int, sums: np.ndarray) -> None:
            if index % 2 == 0:
                return
            rows = self._rows(index, bins)
            leaves = [self._blank(bins), self._blank(bins)]
            for offset, leaf in enumerate(leaves):
                self._add_member(self._members[index - offset], bins, rows, leaf)
            first, second = (np.einsum("ij,ij->i", leaf, gradient) for leaf in leaves)
            sums[0] += leaves[0][:, -1]
            sums[1] += (first + second) ** 2 / 4
            sums[2] += (first - second) ** 2 / 4

        pairs, between, noise = self._sum_over_trees(add_pair, np.zeros((3, len(gradient))))
        pairs = np.maximum(pairs, 1)
        between, noise = between / pairs, noise / pairs
        # The mean of a flat prior on variances, given the noisy difference, is never negative.
        scale = np.maximum(between, noise) * np.sqrt(2 / pairs)
        ratio = (between - noise) / np.where(scale > 0, scale, 1)
        hazard = np.exp(-(ratio**2) / 2 - log_ndtr(ratio)) / np.sqrt(2 * np.pi)
        return np.sqrt(scale * (ratio + hazard))

    def importances(self) -> np.ndarray:
        """Each covariate's share of the splits at depths 1 to 4, weighted by 1 / depth^2."""
        counts = np.zeros((4, len(self._binning.columns)))
        for member in filter(None, self._members):
            count_splits(member.tree, counts)
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        weighted = (shares / np.arange(1, 5)[:, None] ** 2).sum(axis=0)
        sources = [column.source for column in self._binning.columns]
        return np.bincount(sources, weighted, self._binning.n_sources) / (weighted.sum() or 1)

    def _grower(
        self, grown_on: Mean | Slope, seed: int, keep_trees: bool
    ) -> Callable[[int, np.ndarray], None]:
        settings, width = self._settings, len(self._binning.columns)
        leaf, balance = int(settings.min_leaf), float(settings.balance)
        is_slope = isinstance(grown_on, Slope)
        rule = Rule(SLOPE, 1, leaf, balance) if is_slope else Rule(MEAN, leaf, 0, balance)
        data, moments = grown_on.growing_data(), self._target.moments()
        if settings.column_share is None:
            typical = min(width, np.ceil(np.sqrt(width) + 20))
            tries = generator(seed, "tries").poisson(typical, 1024).clip(1, width)
        else:
            tries = np.array([max(1, round(settings.column_share * width))])

        def add_tree(index: int, sums: np.ndarray) -> None:
            out_of_bag, growing, estimating = self._draw(index)
            state, columns = self._seeds[index, 2:].copy(), np.arange(width, dtype=np.uint32)
            if settings.columns_per_tree:
                columns = np.random.default_rng(state).permutation(columns)[: tries.max()]
            tree = grow(rule, self._bins, data, growing, columns, tries, state)
            span = route(tree, self._bins.by_column, estimating)
            member = _Member(tree, fill_leaves(tree, span, estimating, moments))
            self._add_member(member, self._bins, out_of_bag, sums)
            if keep_trees:
                self._members[index] = member

        return add_tree

    def _moments(
        self, matrix: np.ndarray | None, bins: Bins, n_trees: int | None = None
    ) -> np.ndarray:
        def add_tree(index: int, sums: np.ndarray) -> None:
            if n_trees is None or index < n_trees:
                self._add_member(self._members[index], bins, self._rows(index, bins), sums)

        if matrix is None and n_trees is None:
            sums = self._out_of_bag
        else:
            sums = self._sum_over_trees(add_tree, self._blank(bins))
        lacking = ~self._target.solvable(sums)
        if not lacking.any():
            return sums
        # Too few trees reached these rows, so they get the estimate of a tree without splits.
        moments = self._target.moments()
        overall = np.broadcast_to(moments.sum(axis=0), sums.shape)
        if matrix is None:
            own = [np.bincount(self._cluster, column)[self._cluster] for column in moments.T]
            overall = overall - np.column_stack(own)
        return np.where(lacking[:, None], overall / len(moments), sums)

    def _sum_over_trees(
        self, add: Callable[[int, np.ndarray], None], total: np.ndarray
    ) -> np.ndarray:
        """Batches do not depend on the thread count, so neither does the order of the sums."""

        def sum_batch(batch: range) -> np.ndarray:
            sums = np.zeros_like(total)
            for index in batch:
                add(index, sums)
            return sums

        for sums in thread_map(sum_batch, self._batches()):
            total += sums
        return total

    def _batches(self) -> Iterator[range]:
        size = int(np.clip(2_000_000 // len(self._cluster), 4, 32))
        trees = range(self._settings.n_trees)
        return (trees[first : first + size] for first in trees[::size])

    @staticmethod
    def _add_member(member: _Member | None, bins: Bins, rows: np.ndarray, sums: np.ndarray) -> None:
        assert member is not None, "this forest kept no trees"
        span = route(member.tree, bins.by_column, rows)
        add_leaf_means(member.tree, span, rows, member.means, sums)

    def _draw(self, index: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        seeds = self._seeds[index]
        return draw_rows(self._cluster, self._active, self._pool, self._bag_size, seeds)

    def _rows(self, index: int, bins: Bins) -> np.ndarray:
        if bins is self._bins:
            return self._draw(index)[0]
        return np.arange(len(bins.by_row), dtype=np.uint32)

    def _bin(self, matrix: np.ndarray | None) -> Bins:
        return self._bins if matrix is None else self._binning.bin(matrix)

    def _blank(self, bins: Bins) -> np.ndarray:
        return np.zeros((len(bins.by_row), self._target.n_moments))
