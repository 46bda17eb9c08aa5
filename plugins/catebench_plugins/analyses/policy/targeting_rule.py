"""A rule for whom to treat, and its value on rows that did not choose it."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from catebench import Analysis, Findings, HeldOut, Unsupported
from catebench.contracts.held_out import Split
from catebench.core.setting_checks import (
    MAX_LEAF,
    require_count,
    require_level,
    require_names,
    require_number,
)
from catebench.data.columns import find_columns
from catebench.data.naming import Naming
from catebench.data.privacy import MIN_UNITS
from catebench.display.drawing import draw_intervals
from catebench.display.numbers import quoted
from catebench.fitting.splits import N_STAGES
from catebench.inference.estimands import leading_estimand
from catebench.inference.estimate import pooled
from catebench.policy.tree import MAX_DEPTH, PolicyTree, Search
from catebench_plugins.analyses.policy.options import Options
from catebench_plugins.analyses.policy.rules import Rewards, Threshold, best_tree
from catebench_plugins.analyses.policy.valuing import AT_RANDOM, Choices
from catebench_plugins.analyses.trees.tree_drawing import draw_policy_tree

_NODES = {"path": "Who"} | dict.fromkeys(["node", "parent", "rule", "is_leaf"], "")


class Policy(Analysis):
    """An exact policy tree and the estimator's own rule, with their held-out values.

    `cost` is that of treating one unit, in the outcome's units; with several arms it may be a dict.
    `budget` is the largest share that may be treated. The tree may ask about `covariates`, by
    default all. `min_leaf` counts clusters, and is by default 2% of them; `bins` are as in
    `catebench.policy_tree`.
    """

    question = "policy"
    uses_instrument = True

    def __init__(
        self,
        depth: int = 2,
        cost: Any = None,
        budget: float | None = None,
        covariates: list[str] | None = None,
        min_leaf: int | None = None,
        bins: int | None = 32,
        level: float = 0.95,
    ) -> None:
        self.depth = depth
        self.cost = cost
        self.budget = budget
        self.covariates = covariates
        self.min_leaf = min_leaf
        self.bins = bins
        self.level = level

    def check_settings(self) -> None:
        require_count("analysis.policy.depth", self.depth, 1, MAX_DEPTH)
        require_names("analysis.policy.covariates", self.covariates)
        require_level("analysis.policy.level", self.level)
        for cost in self.cost.values() if isinstance(self.cost, dict) else [self.cost or 0]:
            require_number("analysis.policy.cost", cost, -1e300, 1e300)
        if self.budget is not None:
            require_number("analysis.policy.budget", self.budget, 0.001, 1)
        if self.min_leaf is not None:
            require_count("analysis.policy.min_leaf", self.min_leaf, MIN_UNITS, MAX_LEAF)
        if self.bins is not None:
            require_count("analysis.policy.bins", self.bins, 2, 10_000)

    def run(self, held_out: HeldOut) -> Findings:
        sample, study, findings = held_out.sample, held_out.study, Findings()
        if sample.arms and not held_out.is_cross_fitted:
            raise Unsupported("With several arms it needs design=observed.")
        options, tree = self._rules(held_out)
        rows = []
        for rule, choose in {"tree": self._by_tree, "predictions": self._by_predictions}.items():
            by_split = [choose(held_out, options, split) for split in held_out.splits_or_fixed]
            share = np.mean([one.shares(options.population).sum() for one in by_split])
            gains = [one.gains(options.scores, options.rivals) for one in by_split]
            found = {rival: pooled([one[rival] for one in gains]) for rival in gains[0]}
            findings.metrics |= found[AT_RANDOM].metrics(f"policy_{rule}_gain", "se", "p")
            for rival, gain in found.items():
                rows.append(
                    {"rule": rule, "against": rival, "share_treated": share} | gain.row(self.level)
                )
        whose = leading_estimand(sample).words.removeprefix("average effect").strip()
        terms = [f"net of a cost of {self.cost}"] * bool(self.cost)
        terms += [f"with at most {self.budget:.0%} treated"] if self.budget else []
        terms += [f"counting only the effect {whose}"] * bool(whose and not sample.arms)
        caption = (
            f"{', '.join(['The gain per unit from each rule over other ways to assign', *terms])}, "
            f"with {self.level:.0%} intervals. A rule is learned on one or two thirds of the data "
            "and judged on other rows. Treating at random keeps the share, so only a gain over it "
            "shows that the rule finds the right units."
        )
        draw = partial(
            draw_intervals,
            names=["rule", "against"],
            xlabel=f"Gain in {study.label}" + ", where lower is better" * (study.sign < 0),
            level=self.level,
            joint=" against ",
        )
        table = pd.DataFrame(rows)
        findings.add(
            "policy_value",
            table,
            caption,
            draw,
            title="What a targeting rule is worth",
            headings={"estimate": "Gain"},
            percent=["share_treated"],
            level=self.level,
            answer=self._answer(table),
        )

        caption = (
            f"The best tree of depth {self.depth} or less on all the data. It was chosen to look "
            "good on them, and splits on noise too: trust it only as far as its held-out value."
        )
        table, naming = _nodes(tree, held_out, options), Naming(study, sample)
        shown = table.assign(rule=table["rule"].map(naming.rule), path=naming.paths(table))
        findings.add(
            "policy_tree",
            table,
            caption,
            draw_policy_tree,
            title="The policy tree",
            shown=shown,
            headings=_NODES,
            is_for_figure=True,
        )
        findings.columns |= self._choices(options, options.held_out, tree, sample.x)
        return findings

    def predict(self, held_out: HeldOut, x: pd.DataFrame) -> dict[str, np.ndarray]:
        options, tree = self._rules(held_out)
        return self._choices(options, options.new(x), tree, x)

    def _rules(self, held_out: HeldOut) -> tuple[Options, PolicyTree]:
        options = Options(held_out, self.cost)
        return options, self._tree(held_out, options, np.ones(len(held_out.sample), bool))

    def _answer(self, values: pd.DataFrame) -> str:
        rows = values.index[values["against"] == AT_RANDOM]
        tree, predictions = (quoted(values, row, self.level) for row in rows)
        return (
            f"Against treating as many at random, the policy tree gains {tree} per unit, and "
            f"treating by the predicted effects gains {predictions}."
        )

    def _choices(
        self, options: Options, gains: np.ndarray, tree: PolicyTree, x: pd.DataFrame
    ) -> dict[str, np.ndarray]:
        """Rows that are tied at the budget's threshold are not treated, so that it is kept."""
        chances = Threshold.within(self.budget, options.held_out, options.population)(gains)
        action = np.where(chances.max(axis=1) >= 1, 1 + chances.argmax(axis=1), 0)
        if not (effects := options.effects(gains)):
            return {"treat": action, "treat_by_tree": tree.predict(x)}
        names = np.array(options.names)
        return effects | {"best_arm": names[action], "best_arm_by_tree": names[tree.predict(x)]}

    def _tree(self, held_out: HeldOut, options: Options, rows: np.ndarray) -> PolicyTree:
        sample = held_out.sample
        names = find_columns(sample.x, self.covariates or "all", "analysis.policy.covariates", {})
        schema, cluster = sample.schema.select(names), sample.cluster[rows]
        codes, lanes = schema.codes(sample.x[rows]), len(options.names)
        search = Search(schema, codes, self.depth, self.bins, lanes, "analysis.policy.")
        gains = np.column_stack([(score.weight * score.values)[rows] for score in options.scores])
        sizes = 1 / np.bincount(cluster)[cluster]
        least = max(round((self.min_leaf or sample.n_clusters / 50) * rows.mean()), MIN_UNITS)
        return best_tree(
            search, Rewards(gains, options.population[rows] + 1e-12, sizes), least, self.budget
        )

    def _by_tree(self, held_out: HeldOut, options: Options, split: Split) -> Choices:
        sample, fold = held_out.sample, split.fold
        if fold.min() >= 0:  # A validation sample has no rows to learn from yet.
            fold = np.where(sample.folds(N_STAGES) > 0, sample.folds(N_STAGES), -1)
        actions = np.zeros(len(sample), int)
        for held in np.unique(fold[fold >= 0]):
            tree = self._tree(held_out, options, fold < held)
            actions[fold == held] = tree.predict(sample.x[fold == held])
        return Choices(np.eye(len(options.names))[actions, 1:], fold)

    def _by_predictions(self, held_out: HeldOut, options: Options, split: Split) -> Choices:
        gains, weight = options.sequential(split), options.population + 1e-12
        chances = np.zeros_like(gains)
        for held in np.unique(split.fold[split.fold >= 0]):
            rows = split.fold == held
            chances[rows] = Threshold.within(self.budget, gains[rows], weight[rows])(gains[rows])
        return Choices(chances, split.fold)


def _nodes(tree: PolicyTree, held_out: HeldOut, options: Options) -> pd.DataFrame:
    codes, weight, rows = tree.schema.codes(held_out.sample.x), options.population, list[Any]()
    for branch, parent, path, members in tree.walk(codes):
        rows.append(
            {
                "node": len(rows),
                "parent": parent,
                "rule": path[-1] if path else "everyone",
                "path": " and ".join(path) or "everyone",
                "action": "" if branch.children else options.names[branch.action],
                "share": weight[members].sum() / weight.sum(),
                "is_leaf": not branch.children,
            }
        )
    return pd.DataFrame(rows)
