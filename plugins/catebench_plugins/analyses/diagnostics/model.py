"""What the fitted estimator says of itself: importances, trees, cells and blends."""

from contextlib import suppress
from typing import Any

import pandas as pd

from catebench import Analysis, CateEstimator, Findings, HeldOut, Unsupported
from catebench.data.naming import Naming
from catebench.display.drawing import BLUE, ORANGE, Figure, short
from catebench.inference.node_effects import node_table
from catebench_plugins.analyses.trees.tree_table import add_tree

_CAPTIONS = {
    "pruning": "Cross-validated error by the number of leaves, relative to a tree without splits.",
    "cells": "The effect in each cell of the strata.",
    "blend": "Each member's share in the blend, and its held-out squared error less a constant's.",
}
_HOW: dict[str, dict[str, Any]] = {
    "pruning": {
        "title": "Pruning the tree",
        "question": "tree",
        "is_for_figure": True,
        "headings": {"relative_mse": "Relative error"},
    },
    "cells": {"title": "Effects by cell", "question": "who"},
    "blend": {
        "title": "What the blend is made of",
        "headings": {"r_loss_diff": "Squared error less a constant's"},
    },
}
_BARS_SHOWN = 25


class ModelTables(Analysis):
    """The estimator's own tables: importances, the tree and its pruning curve, cells, the blend."""

    question = "estimator"
    uses_instrument = True

    def run(self, held_out: HeldOut) -> Findings:
        assert held_out.model is not None
        findings, model = Findings(), held_out.model()
        naming = Naming(held_out.study, held_out.sample)
        for name, table in model.details().items():
            draw = _draw_pruning if name == "pruning" and "relative_mse" in table else None
            shown = (
                table.assign(cell=table["cell"].map(naming.cell))
                if name == "cells" and "cell" in table
                else None
            )
            findings.add(
                name, table, _CAPTIONS.get(name, ""), draw, shown=shown, **_HOW.get(name, {})
            )
        with suppress(Unsupported):
            nodes = model.tree_nodes()
            add_tree(findings, node_table(nodes, model.sample_), held_out, nodes[0].is_matched)
        with suppress(Unsupported):
            table = _importances(model)
            findings.add(
                "importances",
                table,
                _IMPORTANCE,
                _draw_importances,
                title="What the forest splits on",
                shown=table.assign(covariate=table["covariate"].map(naming.term)),
                percent=["importance"],
                is_for_figure=True,
            )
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
    axes.errorbar(
        table["n_leaves"],
        table["relative_mse"],
        table["se"],
        fmt=".-",
        ecolor="0.8",
        label="With one standard error",
    )
    axes.plot(
        chosen["n_leaves"], chosen["relative_mse"], "o", color=ORANGE, zorder=3, label="Chosen"
    )
    axes.axhline(1, color="0.2", linewidth=0.6)
    axes.locator_params(axis="x", integer=True)
    axes.set(xlabel="Leaves", ylabel="Cross-validated error, relative to no split")
    figure.legend(loc="outside lower center", ncols=2)
