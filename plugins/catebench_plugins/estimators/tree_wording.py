"""Describe a pruned tree in the words of its covariates."""

import numpy as np
import pandas as pd

from catebench.data.privacy import rare_levels
from catebench.data.schema import Covariate, Schema
from catebench.stats.quantiles import roundest_between
from catebench.trees.binning import BINS, MISSING, BinnedColumn
from catebench.trees.pruning import PrunedTree

_LEVELS_SHOWN = 4
_BY_MISSING = (" missing", " not missing")


def rules(
    tree: PrunedTree, schema: Schema, codes: np.ndarray, cluster: np.ndarray
) -> list[tuple[str, str]]:
    """For each node, its parent's covariate and the rule that leads to it. `codes` are the data."""
    found = [("", "everyone")]
    for node, parent in list(enumerate(tree.parent))[1:]:
        column = tree.binning.columns[tree.tree.column[parent]]
        goes_left = (tree.tree.mask[parent] >> np.arange(BINS, dtype=np.uint64)) & 1 == 1
        is_left = node == tree.tree.left[parent]
        taken = goes_left if is_left else ~goes_left
        covariate, values = schema.covariates[column.source], codes[:, column.source]
        if column.cuts is None:
            condition = _levels(covariate, column, taken, values, cluster)
        else:
            condition = _threshold(column.cuts, taken, is_left, values)
        if covariate.has_missing and taken[MISSING] and condition not in _BY_MISSING:
            condition += " or missing"
        found.append((str(covariate.name), f"{covariate.name}{condition}"))
    return found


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


def _levels(
    covariate: Covariate,
    column: BinnedColumn,
    taken: np.ndarray,
    values: np.ndarray,
    cluster: np.ndarray,
) -> str:
    """Rare levels are counted, and not named."""
    levels = np.array(covariate.levels)
    chosen = np.flatnonzero(taken[column.bins_of_levels(len(levels))])
    if not len(chosen):
        return " missing"
    common = np.setdiff1d(values, rare_levels(pd.Series(values), cluster))
    named = levels[chosen[np.isin(chosen, common)]][:_LEVELS_SHOWN]
    if not len(named):
        return ": rare levels"
    more = f" and {len(chosen) - len(named)} more" if len(chosen) > len(named) else ""
    return f": {', '.join(named)}{more}"


def _threshold(cuts: np.ndarray, taken: np.ndarray, is_left: bool, values: np.ndarray) -> str:
    n_left = int((taken[:MISSING] == is_left).sum())
    if n_left > len(cuts):
        return " not missing" if is_left else " missing"
    cut = cuts[n_left - 1]
    shown = roundest_between(values[values <= cut].max(), values[values > cut].min())
    return f" {'<=' if is_left else '>'} {shown:.15g}"
