import numpy as np
import pytest

from catebench.contracts.tree_node import Node
from catebench.inference.node_effects import node_table
from helpers import panel, sample_of


def test_nodes_and_arms_of_few_clusters_are_withheld():
    frame = panel(60)
    frame["d"] = frame["id"] % 2
    sample, person = sample_of(frame, cluster="id", propensity=0.5), frame["id"].to_numpy()
    nodes = [
        Node(np.flatnonzero(person >= 0)),
        Node(np.flatnonzero(person >= 2), 0, "age", "age <= 97"),
        Node(np.flatnonzero(person < 2), 0, "age", "age > 97"),
        Node(np.flatnonzero(person >= 10), 1, "children", "children <= 6"),
        Node(np.flatnonzero((person >= 2) & (person < 10)), 1, "children", "children > 6"),
    ]
    table = node_table(nodes, sample)
    assert "97" not in table[["rule", "path", "note"]].to_csv()
    assert table.at[4, "path"] == "age: withheld; children > 6"
    assert list(table["is_leaf"]) == [False, False, True, True, True]
    assert list(table["share"].isna()) == [False, False, True, False, False]
    assert table.loc[[2, 4], ["n_treated", "n_control", "effect", "se"]].isna().all(axis=None)
    assert table.at[3, "n_treated"] == 25 * 6
    assert table.at[3, "effect"] == pytest.approx(sample.dr_score[person >= 10].mean())
