"""The nodes of a single tree (Brand and others 2019, Tables 6, 7, C and D)."""

import numpy as np
import pandas as pd

from catebench import Findings, HeldOut, Sample, Unsupported
from catebench.inference.estimate import pairwise_tests
from catebench.stats.balance import arm_moments, standardised_difference
from catebench.stats.matching import Matches
from catebench_plugins.analyses.hidden_confounder import GroupAnalysis
from catebench_plugins.analyses.summaries import covariate_columns, group_means
from catebench_plugins.estimators.honest_tree import HonestTree

MAX_NODES = 127


class Nodes(GroupAnalysis):
    """For a tree's nodes: who is in them, their balance, tests between leaves, and sensitivity."""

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
        if not isinstance(model := held_out.model(), HonestTree):
            raise Unsupported
        sample, tree, findings = model.sample_, model.trees_[0], Findings()
        if len(tree.members) > MAX_NODES:
            raise Unsupported(
                f"The nodes analysis takes {MAX_NODES} nodes at most. Use larger leaves."
            )
        names = [f"node {node}" for node in range(len(tree.members))]
        members = dict(zip(names, tree.members, strict=True))
        estimates = dict(zip(names, tree.estimates, strict=True))

        table = group_means(covariate_columns(sample), members, sample.weight)
        findings.add("node_profiles", table, "Who is in each node: means in the estimation half.")
        neighbours = getattr(model, "neighbours", 4)
        rows = [
            {"note": estimate.note}
            if estimate.reason
            else _balance(sample, members[name], neighbours)
            for name, estimate in estimates.items()
        ]
        caption = (
            "Each node's mean propensity by arm, and the standardised difference of its log odds "
            "before and after matching."
        )
        table = model.nodes()[["node", "path"]].join(pd.DataFrame(rows))
        findings.add("node_balance", table, caption)

        leaves = {name: estimates[name] for name in np.array(names)[tree.tree.is_leaf]}
        caption = (
            "Differences between leaves, with Holm's correction. Inner nodes share units with "
            "their children, and are not compared."
        )
        findings.add("leaf_tests", pairwise_tests(leaves), caption)
        self.add_sensitivity(findings, "node_sensitivity", sample, estimates)
        return findings


def _balance(sample: Sample, rows: np.ndarray, neighbours: int) -> dict[str, float]:
    score, treatment, weight = (
        sample.matching_score[rows],
        sample.treatment[rows],
        sample.weight[rows],
    )
    columns = pd.DataFrame({"propensity": sample.raw_propensity[rows], "log odds": score})
    raw = arm_moments(columns, treatment, weight)
    lent = Matches(score, treatment, weight, neighbours).use(weight)
    matched = arm_moments(columns, treatment, weight + lent)
    return {
        "propensity_control": raw.at["propensity", "control_mean"],
        "propensity_treated": raw.at["propensity", "treated_mean"],
        "difference_raw": standardised_difference(raw)["log odds"],
        "difference_matched": standardised_difference(matched, raw)["log odds"],
    }
