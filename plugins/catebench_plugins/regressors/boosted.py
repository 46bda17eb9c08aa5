"""Boosting on the tree engine, stopped early on the pooled error of folds of whole clusters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from catebench.contracts.regressor import CrossFit, Problem, Regressor
from catebench.core.parallel import thread_map
from catebench.core.randomness import derive_seed
from catebench.stats.averages import count_clusters
from catebench.trees.bagging import Batch
from catebench.trees.binning import Binning
from catebench.trees.boosting import Booster, added
from catebench_plugins.regressors.bundles import Bundles

RATE, DEPTH = 0.1, 4
STEP = 10  # rounds between looks at the held-out error


@dataclass(frozen=True, eq=False)
class BoostedTrees:
    bundles: Bundles
    binning: Binning
    batches: list[Batch]
    level: float
    scale: float

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        return self.of_codes(self.codes(matrix))

    def codes(self, matrix: np.ndarray) -> np.ndarray:
        """A model without trees needs none of the columns."""
        if not self.batches:
            return np.empty((len(matrix), 0), np.uint8)
        return self.binning.codes(self.bundles(matrix))

    def of_codes(self, codes: np.ndarray) -> np.ndarray:
        return self.level + self.scale * added(self.batches, codes)


@dataclass(frozen=True, eq=False)
class BoostedFolds(CrossFit):
    """The folds share their bins, so rows are binned once."""

    models: Sequence[BoostedTrees]

    def by_fold(self, matrix: np.ndarray) -> np.ndarray:
        codes = max(self.models, key=lambda model: len(model.batches)).codes(matrix)
        return np.array(list(thread_map(lambda model: model.of_codes(codes), self.models)))


class Boosted(Regressor):
    """Boosted trees from catebench's own engine, stopped early on the folds."""

    def __init__(self, n_trees: int = 200) -> None:
        self.n_trees = n_trees  # at most

    def cross_fit(self, problem: Problem) -> CrossFit:
        bundles = Bundles.of(problem)
        binning = Binning(matrix := bundles(problem.matrix), bundles.levels)
        codes = binning.codes(matrix)
        folds = [_Fold(replace(problem, matrix=codes), held, binning) for held in problem.folds]
        losses = [sum(fold.loss for fold in folds)]
        for step in range(-(-self.n_trees // STEP)):
            # While a strong signal lasts, longer strides get there with fewer trees.
            rate = RATE * (1 + min(step, 8) / 4 * (losses[-1] < losses[0] / 2))
            losses.append(sum(thread_map(lambda fold: fold.advance(rate), folds)))  # noqa: B023
            if len(losses) > 2 and min(losses[-2:]) >= min(losses[:-2]) * (1 - 1e-4):
                break
        # The best of many looks beats the constant by chance, so it must do so by more.
        chance = 4 * losses[0] / count_clusters(problem.cluster[problem.weight > 0])
        best = int(np.argmin([losses[0] - chance, *losses[1:]]))
        return BoostedFolds(
            [BoostedTrees(bundles, binning, f.batches[:best], f.level, f.scale) for f in folds]
        )


class _Fold:
    """Its problem's matrix is binned already."""

    def __init__(self, problem: Problem, held: int, binning: Binning) -> None:
        codes, target, weight = problem.part(held)
        self.level, self.batches = problem.mean(held), list[Batch]()
        self.scale = float(np.sqrt(weight @ (target - self.level) ** 2 / (weight.sum() or 1)))
        self._booster, cluster = None, problem.cluster[problem.rows(held)]
        if self.scale > 1e-12 * abs(self.level):
            # A leaf must hold more than a few clusters, or it learns their own noise.
            rows_per_cluster = len(target) / count_clusters(cluster)
            leaf = int(min(15 * min(rows_per_cluster, 10), len(target) // 8))
            response, seed = (target - self.level) / self.scale, derive_seed(problem.seed, held)
            self._booster = Booster(binning.of_codes(codes), response, weight, leaf, DEPTH, seed)
        self._codes, target, self._weight = problem.part(held, training=False)
        self._errors = target - self.level

    @property
    def loss(self) -> float:
        return float(self._weight @ self._errors**2)

    def advance(self, rate: float) -> float:
        if self._booster is not None:
            self.batches.append(self._booster.advance(STEP, rate))
            self._errors -= self.scale * added(self.batches[-1:], self._codes)
        return self.loss
