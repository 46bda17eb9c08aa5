"""Matched effects within declared strata (Brand and others 2019, Tables 3, 4 and B)."""

from functools import partial

import pandas as pd

from catebench import Findings, HeldOut, Unsupported
from catebench.core.errors import require_choice
from catebench.display.drawing import draw_intervals
from catebench.inference.estimate import pairwise_tests
from catebench_plugins.analyses.hidden_confounder import GroupAnalysis
from catebench_plugins.analyses.summaries import declared_strata, with_intervals


class StrataEffects(GroupAnalysis):
    """Matched effects in the propensity's strata and `data.strata`, with tests and sensitivity."""

    def __init__(
        self,
        estimand: str = "ate",
        neighbours: int = 4,
        gammas: list[float] | None = None,
        lambdas: list[float] | None = None,
        level: float = 0.95,
    ) -> None:
        self.estimand = estimand
        self.neighbours = neighbours
        self.gammas = gammas
        self.lambdas = lambdas
        self.level = level

    def run(self, held_out: HeldOut) -> Findings:
        require_choice("analysis.strata.estimand", self.estimand, ["ate", "att"])
        sample, findings = held_out.sample, Findings()
        if not (partitions := declared_strata(sample)):
            raise Unsupported("The strata analysis needs data.strata.")
        options = {"estimand": self.estimand, "neighbours": self.neighbours}
        rows, tests, everything = [], {}, {}
        for name, groups in partitions.items():
            estimates = {k: sample.matched(g, **options) for k, g in groups.items()}
            for label, estimate in estimates.items():
                treated = int(sample.treatment[groups[label]].sum())
                counts = treated, len(groups[label]) - treated
                rows.append((name, label, *counts, estimate.value, estimate.se, estimate.note))
                everything[f"{name}: {label}"] = estimate
            tests[name] = pairwise_tests(estimates)

        columns = ["variable", "stratum", "n_treated", "n_control", "estimate", "se", "note"]
        table = with_intervals(pd.DataFrame(rows, columns=columns), self.level, sample.n_clusters)
        caption = (
            f"The matched {self.estimand.upper()} by stratum, with {self.level:.0%} intervals."
        )
        draw = partial(
            draw_intervals, names=columns[:2], xlabel=f"Effect on {held_out.study.label}"
        )
        findings.add("strata", table, caption, draw)
        caption = (
            "Differences between the strata of each variable, with Holm's correction within it. "
            "Strata of different variables share units, and are not compared."
        )
        table = pd.concat(tests, names=["variable"]).droplevel(1).reset_index()
        findings.add("strata_tests", table, caption)
        self.add_sensitivity(findings, "strata_sensitivity", sample, everything)
        return findings
