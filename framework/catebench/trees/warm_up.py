"""Compile the engine ahead of its first use."""

from pathlib import Path

import numpy as np

from catebench.trees.forest import Forest, ForestSettings
from catebench.trees.growing import grow
from catebench.trees.pruning import PrunedTree
from catebench.trees.rules import MEAN, Rule
from catebench.trees.targets import Mean


def is_compiled() -> bool:
    return any(Path(grow.stats.cache_path or "").glob("growing.grow-*.nbi"))


def compile_engine() -> None:
    rows = np.arange(40)
    matrix, levels = np.column_stack([rows, rows % 3]).astype(float), np.zeros(2, dtype=int)
    target = Mean(rows / 40, np.ones(40))
    forest = Forest(matrix, levels, target, rows, ForestSettings(50), seed=0)
    forest.predict_std(matrix)
    forest.importances()
    PrunedTree(matrix, levels, Rule(MEAN), target, target, rows % 2, rows)
