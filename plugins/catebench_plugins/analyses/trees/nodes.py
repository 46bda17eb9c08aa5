"""The nodes of a single tree (Brand and others 2019, Tables 6, 7, C and D)."""

import numpy as np
import pandas as pd

from catebench import Findings, HeldOut, Sample, Unsupported
from catebench.contracts.tree_node import Node
from catebench.inference.estimate import pairwise_tests
from catebench.inference.node_effects import node_estimates, node_table
from catebench.stats.balance import arm_moments, standardised_difference
from catebench.stats.matching import Matches
from catebench_plugins.analyses.hidden_confounder import GroupAnalysis
from catebench_plugins.analyses.summaries import BLANKS, covariate_columns, group_means

MAX_NODES = 127


class Nodes(GroupAnalysis):
    """For a tree's nodes: who is in them, their balance, tests between leaves, and sensitivity."""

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
        structure = node_table(nodes, sample)

        table = group_means(covariate_columns(sample), members, sample)
        caption = f"Who is in each node: means in the estimation half. {BLANKS}"
        findings.add("node_profiles", table, caption)
        rows = [
            {"note": estimate.note} if estimate.reason else _balance(sample, node)
            for node, estimate in zip(nodes, estimates.values(), strict=True)
        ]
        caption = (
            "Each node's mean propensity by arm, and the standardised difference of its log odds "
            "before and after matching."
        )
        table = structure[["node", "path"]].join(pd.DataFrame(rows))
        findings.add("node_balance", table, caption)

        leaves = {name: estimates[name] for name in np.array(names)[structure["is_leaf"]]}
        caption = (
            "Differences between leaves, with Holm's correction. Inner nodes share units with "
            "their children, and are not compared."
        )
        findings.add("leaf_tests", pairwise_tests(leaves), caption)
        self.add_sensitivity(findings, "node_sensitivity", sample, estimates)
        return findings


def _balance(sample: Sample, node: Node) -> dict[str, float]:
    rows = node.rows
    score, treatment, weight = (
        sample.matching_score[rows],
        sample.treatment[rows],
        sample.weight[rows],
    )
    columns = pd.DataFrame({"propensity": sample.raw_propensity[rows], "log odds": score})
    raw = arm_moments(columns, treatment, weight)
    lent = Matches(score, treatment, weight, node.neighbours).use(weight)
    matched = arm_moments(columns, treatment, weight + lent)
    return {
        "propensity_control": raw.at["propensity", "control_mean"],
        "propensity_treated": raw.at["propensity", "treated_mean"],
        "difference_raw": standardised_difference(raw)["log odds"],
        "difference_matched": standardised_difference(matched, raw)["log odds"],
    }
