"""The nodes of a single tree (Brand and others 2019, Tables 6, 7, C and D)."""

import numpy as np
import pandas as pd

from catebench import Findings, HeldOut, Unsupported
from catebench.data.naming import Naming
from catebench.inference.estimate import pairwise_tests
from catebench.inference.node_effects import node_balance, node_estimates, node_table
from catebench_plugins.analyses.hidden_confounder import GroupAnalysis
from catebench_plugins.analyses.summaries import BLANKS, covariate_columns, for_readers, group_means
from catebench_plugins.analyses.trees.tree_table import NO_SPLIT

MAX_NODES = 127
_ALIKE = "No two leaves differ significantly."
_BALANCE = {
    "node": "",
    "path": "Who",
    "propensity_control": "Propensity of the controls",
    "propensity_treated": "Propensity of the treated",
    "difference_raw": "Difference before matching",
    "difference_matched": "Difference after matching",
}


class Nodes(GroupAnalysis):
    """For a tree's nodes: who is in them, their balance, tests between leaves, and sensitivity."""

    question = "tree"
    key = "nodes"

    def __init__(
        self,
        gammas: list[float] | None = None,
        lambdas: list[float] | None = None,
        level: float = 0.95,
    ) -> None:
        self.gammas = gammas
        self.lambdas = lambdas
        self.level = level

    def run(self, held_out: HeldOut) -> Findings:
        assert held_out.model is not None
        model, findings = held_out.model(), Findings()
        sample, nodes = model.sample_, model.tree_nodes()
        if len(nodes) > MAX_NODES:
            raise Unsupported(f"The tree has over {MAX_NODES} nodes. Use larger leaves.")
        names = [f"node {number}" for number in range(len(nodes))]
        members = {name: node.rows for name, node in zip(names, nodes, strict=True)}
        estimates = dict(zip(names, node_estimates(nodes, sample), strict=True))
        structure, naming = node_table(nodes, sample), Naming(held_out.study, sample)
        rules = dict(zip(names, naming.paths(structure), strict=True))
        instead = NO_SPLIT * (len(nodes) == 1)

        table = group_means(columns := covariate_columns(sample), members, sample)
        caption = f"Means in the half of the data that did not grow the tree. {BLANKS}"
        shown = for_readers(table, columns, naming)
        findings.add(
            "node_profiles",
            table,
            caption,
            title="Who is in each node",
            shown=shown,
            headings=rules,
            instead=instead,
        )
        rows = [
            {} if estimate.reason else node_balance(node, sample)
            for node, estimate in zip(nodes, estimates.values(), strict=True)
        ]
        caption = (
            "Each node's mean propensity by arm, and the standardised difference of its log odds "
            "before and after matching."
        )
        table = structure[["node", "path"]].join(pd.DataFrame(rows))
        table = table.join(structure["note"]) if structure["note"].any() else table
        shown = table.assign(path=list(rules.values()))
        findings.add(
            "node_balance",
            table,
            caption,
            title="Balance within the nodes",
            shown=shown,
            headings=_BALANCE,
            decimals=3,
            instead=instead,
        )

        leaves = {name: estimates[name] for name in np.array(names)[structure["is_leaf"]]}
        caption = (
            "First less second. The corrected p-value allows for all pairs, by Holm's method. "
            "Inner nodes share units with their children, and are not compared."
        )
        table = pairwise_tests(leaves)
        findings.add(
            "leaf_tests",
            table,
            caption,
            title="Differences between leaves",
            shown=table.assign(first=table["first"].map(rules), second=table["second"].map(rules)),
            instead=instead or "Fewer than two leaves have an estimate." * table.empty,
            answer=_ALIKE if table["p_holm"].min() >= 0.05 else "",
        )
        title = "The nodes' effects under a hidden confounder"
        self.add_sensitivity(
            findings, "node_sensitivity", sample, estimates, rules, title=title, instead=instead
        )
        return findings
