"""A tree's nodes for readers, and its finding in a sentence."""

from functools import partial

import pandas as pd

from catebench import Findings, HeldOut
from catebench.data.naming import Naming
from catebench.display.drawing import with_signs
from catebench.display.numbers import quoted
from catebench_plugins.analyses.trees.tree_drawing import draw_tree

NO_SPLIT = "Pruning left the tree without a split, so it names no groups."
_CAPTION = (
    "The pruned tree. Effects, errors in parentheses, and shares come from the half of the data "
    "that did not grow it."
)
_MATCHED = (
    " Each node is matched afresh among its own units, so a parent's effect is not the mean of its "
    "children's, and can lie outside both."
)
_HEADINGS = {"path": "Who"} | dict.fromkeys(["node", "parent", "is_leaf", "covariate", "rule"], "")


def add_tree(findings: Findings, table: pd.DataFrame, held_out: HeldOut, is_matched: bool) -> None:
    naming = Naming(held_out.study, held_out.sample)
    shown = table.assign(rule=table["rule"].map(naming.rule), path=naming.paths(table))
    findings.metrics["n_leaves"] = table["is_leaf"].sum()
    findings.add(
        "tree",
        table,
        _CAPTION + _MATCHED * is_matched,
        partial(draw_tree, outcome=held_out.study.label),
        title="The tree",
        question="tree",
        leads=True,
        shown=shown,
        headings=_HEADINGS,
        instead=NO_SPLIT * (len(table) == 1),
        answer=_finding(shown, naming, held_out.study.sign),
    )


def _finding(nodes: pd.DataFrame, naming: Naming, sign: int) -> str:
    if len(nodes) == 1:
        return NO_SPLIT
    first = f"The tree splits first on {naming.term(nodes['covariate'][1])}."
    gains = sign * nodes["effect"][nodes["is_leaf"]].dropna()
    if len(gains) < 2:
        return first
    most, least = (
        f"{with_signs(nodes['path'][row]).replace('; ', ' and ')}, with an effect of "
        f"{quoted(nodes, row, name='effect')}"
        for row in (gains.idxmax(), gains.idxmin())
    )
    return f"{first} The estimated gain is largest where {most}, and smallest where {least}."
