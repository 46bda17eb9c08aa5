"""The effects in a tree's nodes, as far as they may be shared."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from catebench.contracts.tree_node import Node
from catebench.data import privacy
from catebench.data.sample import Sample
from catebench.inference.estimands import ESTIMANDS
from catebench.inference.estimate import Estimate, thin_arm
from catebench.stats.balance import arm_moments, standardised_difference
from catebench.stats.matching import Matches

# Of the standardised difference in the propensity's log odds; the usual limit for good matches.
MAX_IMBALANCE = 0.1
UNBALANCED = "unbalanced: after matching, its treated and controls still differ in their propensity"


def node_estimates(nodes: Sequence[Node], sample: Sample) -> list[Estimate]:
    """Each node's estimate, or the reason that it has none."""

    def estimate(node: Node) -> Estimate:
        if reason := thin_arm(sample.treatment[node.rows], sample.cluster[node.rows]):
            return Estimate(reason=reason)
        if node.estimate is not None:
            return node.estimate
        return ESTIMANDS["ate"].score(sample).take(node.rows).average()

    return [estimate(node) for node in nodes]


def node_table(nodes: Sequence[Node], sample: Sample) -> pd.DataFrame:
    """A row per node: its parent, the rule that leads to it, its whole path, counts and effect."""
    is_small = [privacy.count_units(sample.cluster[n.rows]) < privacy.MIN_UNITS for n in nodes]
    parents = [node.parent for node in nodes]
    # A small node's rule is the opposite of its sibling's, so both are withheld.
    withheld = {parent for parent, small in zip(parents, is_small, strict=True) if small}
    total, rows = sample.weight[nodes[0].rows].sum(), []
    paths: list[str] = []
    for number, (node, estimate) in enumerate(
        zip(nodes, node_estimates(nodes, sample), strict=True)
    ):
        rule = f"{node.covariate}: withheld" if number and node.parent in withheld else node.rule
        paths.append(f"{paths[node.parent]}; {rule}" if node.parent > 0 else rule)
        treatment = sample.treatment[node.rows]
        is_counted = not privacy.has_small_arm(treatment, sample.cluster[node.rows])
        rows.append(
            {
                "node": number,
                "parent": node.parent,
                "is_leaf": number not in parents,
                "covariate": node.covariate,
                "rule": rule,
                "path": paths[-1],
                "n_treated": treatment.sum() if is_counted else None,
                "n_control": (1 - treatment).sum() if is_counted else None,
                "share": np.nan if is_small[number] else sample.weight[node.rows].sum() / total,
                "effect": estimate.value,
                "se": estimate.se,
                "note": estimate.note or UNBALANCED * _is_unbalanced(node, sample),
            }
        )
    return pd.DataFrame(rows).astype({"n_treated": "Int64", "n_control": "Int64"})


def node_balance(node: Node, sample: Sample) -> dict[str, float]:
    score, treatment, weight = (
        values[node.rows] for values in (sample.matching_score, sample.treatment, sample.weight)
    )
    columns = pd.DataFrame({"propensity": sample.raw_propensity[node.rows], "log odds": score})
    raw = arm_moments(columns, treatment, weight)
    lent = Matches(score, treatment, weight, node.neighbours).use(weight)
    matched = arm_moments(columns, treatment, weight + lent)
    return {
        "propensity_control": raw.at["propensity", "control_mean"],
        "propensity_treated": raw.at["propensity", "treated_mean"],
        "difference_raw": standardised_difference(raw)["log odds"],
        "difference_matched": standardised_difference(matched, raw)["log odds"],
    }


def _is_unbalanced(node: Node, sample: Sample) -> bool:
    if not node.is_matched:
        return False
    return bool(abs(node_balance(node, sample)["difference_matched"]) > MAX_IMBALANCE)
