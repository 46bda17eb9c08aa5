"""Honest forests on whole clusters, for a conditional mean or a conditional slope."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from catebench.core.errors import Unsupported
from catebench.core.parallel import thread_map
from catebench.core.randomness import generator, seed_sequence
from catebench.core.setting_checks import MAX_LEAF, MAX_TREES, require_count, require_number
from catebench.trees.bagging import (
    BAG,
    Bags,
    Batch,
    add_predictions,
    add_spreads,
    count_splits,
    grow_batch,
)
from catebench.trees.binning import Binning
from catebench.trees.jit import announce
from catebench.trees.rules import MEAN, SLOPE, Rule, with_lanes
from catebench.trees.targets import Mean, Slope


@dataclass(frozen=True)
class ForestSettings:
    n_trees: int
    min_leaf: int = 5  # rows; for a slope, rows on each side of the node's mean exposure
    bag_share: float = 0.5  # of the clusters; half of a bag grows the tree
    column_share: float | None = None  # None: about min(p, sqrt(p) + 20) columns per split
    columns_per_tree: bool = False  # draw that share once per tree, not at every split
    balance: float = 0.05
    for_new_rows: bool = False  # Then the training rows are predicted only when asked for.

    def __post_init__(self) -> None:
        require_count("n_trees", self.n_trees, 1, MAX_TREES)
        require_count("min_leaf", self.min_leaf, 1, MAX_LEAF)
        require_number("bag_share", self.bag_share, 0.01, 0.95)
        if self.column_share is not None:
            require_number("column_share", self.column_share, 0, 1)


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
        announce(grow_batch)
        self._target, self._settings = target, settings
        self._binning = Binning(matrix, levels)
        self._bins = self._binning.bin(matrix, cluster)
        numbers, active = (
            np.unique(cluster, return_inverse=True)[1].astype(np.uint32),
            target.weight > 0,
        )
        pool = np.flatnonzero(np.bincount(numbers[active])).astype(np.uint32)
        self._bags = Bags(numbers, active, pool, max(1, int(settings.bag_share * len(pool))))
        # Batches do not depend on the thread count, so neither does the order of the sums.
        self._batch_size = 2 * int(np.clip(1_000_000 // len(cluster), 2, 32))
        self._batches: dict[int, Batch] = {}
        self._out_of_bag = self._grow(grown_on or target, seed, keep_trees)

    def predict(self, matrix: np.ndarray | None = None, n_trees: int | None = None) -> np.ndarray:
        """The estimate from the leaves' moments, averaged over the first `n_trees` trees."""
        return self._target.solve(self._moments(self._codes(matrix), n_trees))

    def predict_std(self, matrix: np.ndarray | None = None) -> np.ndarray:
        """Standard errors from the spread of the linearised estimate between and within pairs."""
        from scipy.special import log_ndtr

        if self._settings.n_trees < 50:
            raise Unsupported("Standard errors need at least 50 trees. Raise n_trees.")
        codes = self._codes(matrix)
        moments = self._moments(codes)
        gradient = self._target.gradient(moments / moments[:, -1:])

        def add(first: int, sums: np.ndarray) -> None:
            add_spreads(self._batches[first], gradient, codes, self._bags, matrix is None, sums)

        pairs, between, noise = self._sum_over_batches(add, (len(codes), 3)).T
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
        for batch in self._batches.values():
            count_splits(batch, counts)
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        weighted = (shares / np.arange(1, 5)[:, None] ** 2).sum(axis=0)
        sources = [column.source for column in self._binning.columns]
        return np.bincount(sources, weighted, self._binning.n_sources) / (weighted.sum() or 1)

    def _grow(self, grown_on: Mean | Slope, seed: int, keep_trees: bool) -> np.ndarray:
        """Grow the trees, and return the sums of their out-of-bag moments."""
        settings, width = self._settings, len(self._binning.columns)
        leaf, balance = int(settings.min_leaf), float(settings.balance)
        rule = Rule(SLOPE if isinstance(grown_on, Slope) else MEAN, leaf, leaf, balance)
        data, moments = (
            with_lanes(rule, grown_on.growing_data()),
            np.ascontiguousarray(self._target.moments()),
        )
        if settings.column_share is None:
            typical = min(width, np.ceil(np.sqrt(width) + 20))
            tries = np.sort(generator(seed, "tries").poisson(typical, 1024).clip(1, width))
        else:
            tries = np.array([max(1, round(settings.column_share * width))])
        columns = int(tries.max()) if settings.columns_per_tree else width
        words = seed_sequence(seed, "trees").generate_state(3 * settings.n_trees, np.uint64)
        seeds = words.reshape(-1, 3)
        seeds[1::2, BAG] = seeds[: settings.n_trees - 1 : 2, BAG]

        def add(first: int, sums: np.ndarray) -> None:
            own = seeds[first : first + self._batch_size]
            batch = grow_batch(
                rule, self._bins, self._bags, data, moments, tries, columns, own, sums
            )
            if keep_trees:
                self._batches[first] = batch

        return self._sum_over_batches(add, moments[: 0 if settings.for_new_rows else None].shape)

    def _moments(self, codes: np.ndarray, n_trees: int | None = None) -> np.ndarray:
        is_training = codes is self._bins.codes

        def add(first: int, sums: np.ndarray) -> None:
            batch = self._batches[first]
            count = min(len(batch.seeds), int(n_trees or self._settings.n_trees) - first)
            add_predictions(batch, count, codes, self._bags, is_training, sums)

        if is_training and n_trees is None and len(self._out_of_bag):
            sums = self._out_of_bag
        else:
            sums = self._sum_over_batches(add, (len(codes), self._target.n_moments))
        lacking = ~self._target.solvable(sums)
        if not lacking.any():
            return sums
        # Too few trees reached these rows, so they get the estimate of a tree without splits.
        moments, cluster = self._target.moments(), self._bags.cluster
        overall = np.broadcast_to(moments.sum(axis=0), sums.shape)
        if is_training:
            own = [np.bincount(cluster, column)[cluster] for column in moments.T]
            overall = overall - np.column_stack(own)
        return np.where(lacking[:, None], overall / len(moments), sums)

    def _sum_over_batches(
        self, add: Callable[[int, np.ndarray], None], shape: tuple[int, ...]
    ) -> np.ndarray:
        """`add` gets the number of a batch's first tree, and zeros to add to."""

        def sum_batch(first: int) -> np.ndarray:
            add(first, sums := np.zeros(shape))
            return sums

        total = np.zeros(shape)
        for sums in thread_map(sum_batch, range(0, self._settings.n_trees, self._batch_size)):
            total += sums
        return total

    def _codes(self, matrix: np.ndarray | None) -> np.ndarray:
        return self._bins.codes if matrix is None else self._binning.codes(matrix)
