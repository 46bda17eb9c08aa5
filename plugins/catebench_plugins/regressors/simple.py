"""The mean, and the engine's pruned tree and honest forest."""

from dataclasses import dataclass

import numpy as np

from catebench.contracts.regressor import Flat, Predictor, Problem, Regressor
from catebench.stats.averages import weighted_mean
from catebench.trees.forest import Forest, ForestSettings
from catebench.trees.pruning import PrunedTree
from catebench.trees.rules import MEAN, Rule
from catebench.trees.targets import Mean

TREES_PER_FOLD = 100


class Average(Regressor):
    """The weighted mean, for every row."""

    def fit_fold(self, problem: Problem, held: int) -> Predictor:
        return Flat(problem.mean(held))


class HonestForest(Regressor):
    """An honest forest of 100 trees for each fold."""

    def fit_fold(self, problem: Problem, held: int) -> Predictor:
        matrix, target, weight = problem.part(held)
        if not len(target):
            return Flat(0.0)
        levels, cluster = np.zeros(matrix.shape[1], int), problem.cluster[problem.rows(held)]
        settings = ForestSettings(TREES_PER_FOLD)
        return Forest(matrix, levels, Mean(target, weight), cluster, settings, problem.seed + held)


@dataclass(frozen=True, eq=False)
class Steps:
    tree: PrunedTree
    means: np.ndarray

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        return self.means[self.tree.leaves(matrix)]


class CrossValidatedTree(Regressor):
    """A single tree for each fold, pruned on the other folds."""

    is_thread_safe = True

    def fit_fold(self, problem: Problem, held: int) -> Predictor:
        matrix, target, weight = problem.part(held)
        if not len(target):
            return Flat(0.0)
        levels, fold = np.zeros(matrix.shape[1], int), problem.fold[problem.rows(held)]
        mean, rule = Mean(target, weight), Rule(MEAN, max(20, len(target) // 100))
        pruned = PrunedTree(
            matrix, levels, rule, mean, mean, fold, problem.cluster[problem.rows(held)]
        )
        means = [weighted_mean(target[rows], weight[rows]) for rows in pruned.members(matrix)]
        return Steps(pruned, np.array(means))
