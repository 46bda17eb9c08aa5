"""What the fitted estimator says of itself: importances, trees, cells and blends."""

from contextlib import suppress
from functools import partial

import pandas as pd

from catebench import Analysis, CateEstimator, Findings, HeldOut, Unsupported
from catebench.display.drawing import BLUE, ORANGE, Figure, short
from catebench.inference.node_effects import node_table
from catebench_plugins.analyses.trees.tree_drawing import draw_tree

_CAPTIONS = {
    "tree": "The pruned tree. Effects, errors and shares come from the estimation half.",
    "pruning": "Cross-validated error by the number of leaves, relative to a tree without splits.",
    "cells": "The effect in each cell of the strata.",
    "blend": "Each member's share in the blend, and its held-out R-loss less the constant's.",
}
_BARS_SHOWN = 25


class ModelTables(Analysis):
    """The estimator's own tables: importances, the tree and its pruning curve, cells, the blend."""

    uses_instrument = True

    def run(self, held_out: HeldOut) -> Findings:
        assert held_out.model is not None
        findings, model = Findings(), held_out.model()
        for name, table in model.details().items():
            draw = _draw_pruning if name == "pruning" and "relative_mse" in table else None
            findings.add(name, table, _CAPTIONS.get(name, ""), draw)
        with suppress(Unsupported):
            table = node_table(model.tree_nodes(), model.sample_)
            draw_nodes = partial(draw_tree, outcome=held_out.study.label)
            findings.add("tree", table, _CAPTIONS["tree"], draw_nodes)
        with suppress(Unsupported):
            findings.add("importances", _importances(model), _IMPORTANCE, _draw_importances)
        if not findings.tables:
            raise Unsupported(f"{type(model).__name__} has no tables about itself.")
        return findings


_IMPORTANCE = (
    "Each covariate's share of the forest's first four levels of splits. Covariates with many "
    "values are split on more often, also where they do not matter."
)


def _importances(model: CateEstimator) -> pd.DataFrame:
    shares = model.importances().sort_values(ascending=False, kind="stable")
    return pd.DataFrame({"covariate": shares.index.astype(str), "importance": shares.to_numpy()})


def _draw_importances(figure: Figure, table: pd.DataFrame) -> None:
    table = table.head(_BARS_SHOWN)
    figure.set_size_inches(6.4, 1.2 + 0.2 * len(table))
    axes = figure.subplots()
    axes.barh(range(len(table)), table["importance"], color=BLUE)
    axes.set_yticks(range(len(table)), [short(name) for name in table["covariate"]])
    axes.set(
        xlabel="Importance (share of splits, weighted by depth)", ylim=(len(table) - 0.4, -0.6)
    )


def _draw_pruning(figure: Figure, table: pd.DataFrame) -> None:
    axes, chosen = figure.subplots(), table[table["chosen"]]
    axes.errorbar(table["n_leaves"], table["relative_mse"], table["se"], fmt=".-", ecolor="0.8")
    axes.plot(
        chosen["n_leaves"], chosen["relative_mse"], "o", color=ORANGE, zorder=3, label="Chosen"
    )
    axes.axhline(1, color="0.2", linewidth=0.6)
    axes.locator_params(axis="x", integer=True)
    axes.set(xlabel="Leaves", ylabel="Cross-validated MSE, relative to no split")
    figure.legend(loc="outside lower center")
