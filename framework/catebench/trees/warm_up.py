"""Compile the engine ahead of its first use, so that a sweep's workers need not each do it."""

import numpy as np

from catebench.trees.bagging import add_spreads
from catebench.trees.binning import Binning
from catebench.trees.boosting import Booster
from catebench.trees.forest import Forest, ForestSettings
from catebench.trees.jit import is_compiled
from catebench.trees.pruning import PrunedTree
from catebench.trees.rules import MEAN, Rule
from catebench.trees.targets import Mean


def warm_up() -> None:
    """Use every kernel once, which compiles or loads it."""
    rows = np.arange(40)
    matrix, levels = np.column_stack([rows, rows % 3]).astype(float), np.zeros(2, dtype=int)
    target = Mean(rows / 40, np.ones(40))
    PrunedTree(matrix, levels, Rule(MEAN), target, target, rows % 2, rows)
    Booster(Binning(matrix, levels).bin(matrix), rows / 40, np.ones(40), 2, 2, 0).advance(1, 0.1)
    forest = Forest(matrix, levels, target, rows, ForestSettings(50), seed=0)
    forest.importances()
    forest.predict_std(matrix)


def compile_engine() -> None:
    if not is_compiled(add_spreads):  # the last to be compiled
        warm_up()
