"""Describe a pruned tree in the words of its covariates."""

import numpy as np
import pandas as pd

from catebench.data.schema import Covariate, Schema
from catebench.trees.binning import BINS, MISSING, BinnedColumn
from catebench.trees.pruning import PrunedTree

_LEVELS_SHOWN = 4


def structure(tree: PrunedTree, schema: Schema) -> pd.DataFrame:
    """A row per node: its parent, the rule that leads to it, and its whole path."""
    covariates, rules, paths = [""], ["everyone"], [""]
    for node, parent in list(enumerate(tree.parent))[1:]:
        column = tree.binning.columns[tree.tree.column[parent]]
        goes_left = (tree.tree.mask[parent] >> np.arange(BINS, dtype=np.uint64)) & 1 == 1
        is_left = node == tree.tree.left[parent]
        covariate = schema.covariates[column.source]
        covariates.append(str(covariate.name))
        rules.append(_rule(covariate, column, goes_left if is_left else ~goes_left, is_left))
        paths.append(f"{paths[parent]}; {rules[-1]}" if parent else rules[-1])
    table = {"parent": tree.parent, "is_leaf": tree.is_leaf, "covariate": covariates, "rule": rules}
    return pd.DataFrame({"node": range(len(rules)), **table, "path": ["everyone", *paths[1:]]})


def pruning_curve(tree: PrunedTree) -> pd.DataFrame:
    """The best cross-validated error at each size, relative to a tree without splits."""
    curve = tree.curve
    root = curve.mse[-1] or 1
    table = pd.DataFrame(
        {
            "n_leaves": curve.n_leaves,
            "relative_mse": curve.mse / root,
            "se": curve.mse_se / root,
            "chosen": curve.n_leaves == curve.n_leaves[curve.chosen],
        }
    )
    return table.sort_values(["n_leaves", "relative_mse"]).drop_duplicates("n_leaves")


def _rule(covariate: Covariate, column: BinnedColumn, taken: np.ndarray, is_left: bool) -> str:
    name = covariate.name
    missing = " or missing" if covariate.has_missing and taken[MISSING] else ""
    if column.cuts is None:
        levels = np.array(covariate.levels)
        chosen = levels[taken[column.bin(np.arange(len(levels), dtype=float)).astype(int)]]
        if len(chosen) == 0:
            return f"{name} missing"
        more = f" and {len(chosen) - _LEVELS_SHOWN} more" if len(chosen) > _LEVELS_SHOWN else ""
        return f"{name}: {', '.join(chosen[:_LEVELS_SHOWN])}{more}{missing}"
    n_left = int((taken[:MISSING] == is_left).sum())
    if n_left > len(column.cuts):
        return f"{name} {'not missing' if is_left else 'missing'}"
    return f"{name} {'<=' if is_left else '>'} {column.cuts[n_left - 1]:.6g}{missing}"
