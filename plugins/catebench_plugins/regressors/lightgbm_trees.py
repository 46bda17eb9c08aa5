"""LightGBM, stopped early on the pooled error of folds of whole clusters."""

import threading
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import lightgbm as lgb
import numpy as np

from catebench.contracts.regressor import CrossFit, Flat, Predictor, Problem, Regressor
from catebench.core.parallel import thread_map
from catebench.fitting.regressors import blend
from catebench.stats.averages import count_clusters

MAX_ROUNDS = (150, 1000)  # a round for every six rows, within these limits
STEP = 5  # rounds between looks at the held-out error
PATIENCE = 30  # rounds without a gain, at least

_COMMON: dict[str, Any] = {
    "objective": "l2",
    "learning_rate": 0.1,
    "max_bin": 63,
    "lambda_l2": 5.0,
    "feature_pre_filter": False,
    "boost_from_average": False,
    # The folds share the threads, which keeps results the same at any thread count.
    "num_threads": 1,
    "force_row_wise": True,
    "deterministic": True,
    "verbose": -1,
}
# Shallow trees with random cuts suit smooth functions; deep, greedy ones suit sharp interactions.
SHAPES: list[dict[str, Any]] = [
    {"num_leaves": 4, "extra_trees": True, "learning_rate": 0.15},
    {"num_leaves": 12, "max_depth": 5, "feature_fraction_bynode": 0.7},
]


@dataclass(frozen=True, eq=False)
class Boosted:
    booster: lgb.Booster
    level: float
    scale: float

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        return self.level + self.scale * np.asarray(self.booster.predict(matrix, num_threads=1))


class LightGbm(Regressor):
    """A blend of shallow and deep boosted trees, stopped early on the folds."""

    def cross_fit(self, problem: Problem) -> CrossFit:
        folds = list(thread_map(lambda held: _Fold(problem, held), problem.folds))
        most = int(np.clip(len(problem.weight) // 6, *MAX_ROUNDS))
        return blend([_boost(folds, shape, most) for shape in SHAPES], problem)


class _Fold:
    """One fold's data, binned once. LightGBM holds float32, so the target is standardised."""

    def __init__(self, problem: Problem, held: int) -> None:
        matrix, target, weight = problem.part(held)
        self.level = problem.mean(held)
        self.scale = float(np.sqrt(weight @ (target - self.level) ** 2 / (weight.sum() or 1)))
        rows_per_cluster = len(target) / max(count_clusters(problem.cluster[problem.rows(held)]), 1)
        # A leaf must hold more than a few clusters, or it learns their own noise.
        least = int(min(10 * min(rows_per_cluster, 10), max(len(target) // 8, 2)))
        self.options = _COMMON | {"min_data_in_leaf": least, "seed": problem.seed % 2**30 + held}
        self.sets: list[lgb.Dataset] = []
        self.test_weight = 0.0
        test = problem.part(held, training=False)
        if self.scale > 1e-12 * abs(self.level) and np.ptp(matrix, axis=0).any():
            self.sets = [self._bin(matrix, target, weight, None)]
            if len(test[1]):
                self.sets.append(self._bin(*test, self.sets[0]))
                self.test_weight = float(test[2].sum())

    def _bin(
        self, matrix: np.ndarray, target: np.ndarray, weight: np.ndarray, like: lgb.Dataset | None
    ) -> lgb.Dataset:
        label = (target - self.level) / self.scale
        return lgb.Dataset(matrix, label, like, weight, params=self.options).construct()


def _boost(folds: list[_Fold], shape: dict[str, Any], most: int) -> CrossFit:
    boosters = {
        fold: lgb.Booster(fold.options | shape, fold.sets[0]) for fold in folds if fold.sets
    }
    for fold, booster in boosters.items():
        for test in fold.sets[1:]:
            booster.add_valid(test, "held out")

    def advance(fold: _Fold, rounds: int) -> float:
        _silence(threading.current_thread())
        for _ in range(rounds):
            boosters[fold].update()
        errors = [result[2] for result in boosters[fold].eval_valid()]
        return sum(errors) * fold.test_weight * fold.scale**2

    best, best_loss = 0, sum(advance(fold, 0) for fold in boosters)
    for rounds in range(STEP, most + 1, STEP):
        loss = sum(thread_map(lambda fold: advance(fold, STEP), boosters))
        if loss < best_loss * (1 - 1e-5):
            best, best_loss = rounds, loss
        elif rounds - best >= max(PATIENCE, best // 5):
            break

    def model(fold: _Fold) -> Predictor:
        if not best or fold not in boosters:
            return Flat(fold.level)
        kept = lgb.Booster(model_str=boosters[fold].model_to_string(num_iteration=best))
        return Boosted(kept, fold.level, fold.scale)

    return CrossFit([model(fold) for fold in folds])


@lru_cache(maxsize=64)
def _silence(thread: threading.Thread) -> None:
    """LightGBM keeps its verbosity per thread, and sets it when it reads parameters.

    Parameters without `num_threads` would lift its thread limit, for the whole process.
    """
    lgb.Dataset(np.zeros((1, 1)), params={"verbose": -1, "num_threads": 1}).construct()
