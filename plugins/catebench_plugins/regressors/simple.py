"""The mean, and the engine's pruned tree and honest forest."""

from dataclasses import dataclass

import numpy as np

from catebench.core.parallel import thread_map
from catebench.stats.averages import weighted_mean
from catebench.trees.forest import Forest, ForestSettings
from catebench.trees.pruning import PrunedTree
from catebench.trees.rules import MEAN, Rule
from catebench.trees.targets import Mean
from catebench_plugins.regressors.folds import CrossFit, Flat, Model, Problem

TREES_PER_FOLD = 100


def mean(problem: Problem) -> CrossFit:
    return CrossFit([Flat(problem.mean(held)) for held in problem.folds])


def forest(problem: Problem) -> CrossFit:
    def fit(held: int) -> Model:
        matrix, target, weight = problem.part(held)
        if not len(target):
            return Flat(0.0)
        levels, cluster = np.zeros(matrix.shape[1], int), problem.cluster[problem.rows(held)]
        settings = ForestSettings(TREES_PER_FOLD)
        return Forest(matrix, levels, Mean(target, weight), cluster, settings, problem.seed + held)

    return CrossFit([fit(held) for held in problem.folds])


@dataclass(frozen=True, eq=False)
class Steps:
    tree: PrunedTree
    means: np.ndarray

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        return self.means[self.tree.leaves(matrix)]


def tree(problem: Problem) -> CrossFit:
    """Each fold's tree is pruned on the other folds."""

    def fit(held: int) -> Model:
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

    return CrossFit(list(thread_map(fit, problem.folds)))
