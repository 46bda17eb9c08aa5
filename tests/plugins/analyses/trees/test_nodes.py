import numpy as np
import pytest
from scipy.special import expit
from sklearn.tree import DecisionTreeRegressor

import catebench
from catebench.contracts.tree_node import Node
from catebench.core.registry import registry
from catebench.inference.node_effects import node_table
from helpers import analyse, small, study_of, trial


def test_only_leaves_are_tested_and_a_clear_split_is_stable():
    analyses = ["nodes", "model", registry().build("analysis", "stability", splits=5)]
    findings = analyse(study_of(trial(1500)), analyses, "causal_tree").findings
    leaves = findings.tables["tree"]["is_leaf"].sum()
    assert len(findings.tables["leaf_tests"]) == leaves * (leaves - 1) / 2 >= 1
    assert findings.metrics["stability_same_first_split"] == 1
    assert not findings.presentations["leaf_tests"].answer


def test_the_summary_says_when_no_leaves_differ():
    frame = trial(1500)
    frame["y"] -= frame["d"] * frame["tau"]
    findings = analyse(study_of(frame), ["nodes"], Stump()).findings
    assert findings.presentations["leaf_tests"].answer == "No two leaves differ significantly."


def test_a_node_whose_matches_are_far_apart_is_flagged():
    frame = trial(1500)
    chance = np.where(frame["a"] > 0, expit(4 * frame["b"] + 2), 0.5)
    frame["d"] = 1 * (np.random.default_rng(1).random(1500) < chance)
    sample = study_of(
        frame.assign(e=chance.clip(1e-4, 1 - 1e-4)), propensity="e", skip_checks="all"
    ).sample
    halves = np.flatnonzero(frame["a"] <= 0), np.flatnonzero(frame["a"] > 0)
    nodes = [Node(np.arange(1500)), *(Node(rows, 0, "a", "a", is_matched=True) for rows in halves)]
    assert ["unbalanced" in note for note in node_table(nodes, sample)["note"]] == [
        False,
        False,
        True,
    ]


class Stump(catebench.CateEstimator):
    """An outside tree, which shares no code with the built-in ones."""

    def __init__(self, seed=0):
        self.seed = seed

    def fit(self, sample):
        self.grows_ = sample.folds(2, seed=self.seed) == 0
        x, score = self.matrix(sample.x), sample.dr_score
        self.model_ = DecisionTreeRegressor(max_depth=1).fit(x[self.grows_], score[self.grows_])

    def predict(self, x):
        return self.model_.predict(self.matrix(x))

    def tree_nodes(self):
        x, tree, rows = self.sample_.x, self.model_.tree_, np.flatnonzero(~self.grows_)
        name, cut = x.columns[tree.feature[0]], tree.threshold[0]
        left = x[name].to_numpy()[rows] <= cut
        return [
            Node(rows),
            Node(rows[left], 0, name, f"{name} <= {cut:.1f}"),
            Node(rows[~left], 0, name, f"{name} > {cut:.1f}"),
        ]


def test_an_outside_tree_gets_its_table_nodes_and_stability():
    analyses = ["nodes", "model", registry().build("analysis", "stability", splits=5)]
    findings = analyse(study_of(trial(1500)), analyses, Stump()).findings
    tables = findings.tables
    assert list(tables["tree"]["effect"]) == pytest.approx([2, 1, 3], abs=0.3)
    assert "tree" in findings.figures
    means = tables["node_profiles"].set_index("variable").loc["a"]
    assert list(means) == pytest.approx([0, -0.8, 0.8], abs=0.1)  # of a half-normal
    assert tables["leaf_tests"]["p"].item() < 1e-6
    assert findings.metrics["stability_same_first_split"] == 1


@pytest.mark.parametrize(
    ("analysis", "reason"),
    [
        ("nodes", "not a single tree"),
        ("stability", "not a single tree"),
        ("forest_size", "not a forest"),
        ("model", "no tables"),
    ],
)
def test_an_analysis_that_does_not_apply_says_why(analysis, reason):
    sample = (study := study_of(trial(100))).sample
    held_out = catebench.HeldOut(
        study, sample, np.zeros(100), model=lambda: small("zero").fit(sample)
    )
    with pytest.raises(catebench.Unsupported, match=reason):
        registry().build("analysis", analysis).run(held_out)
