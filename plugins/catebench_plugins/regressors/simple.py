"""The mean, and the engine's honest forest."""

import numpy as np

from catebench.trees.forest import Forest, ForestSettings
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
