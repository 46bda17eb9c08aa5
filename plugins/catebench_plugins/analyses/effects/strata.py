"""Matched effects within declared strata (Brand and others 2019, Tables 3, 4 and B)."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from catebench import Findings, HeldOut, Unsupported
from catebench.core.errors import require_choice
from catebench.core.setting_checks import require_count
from catebench.data.partitions import declared_strata
from catebench.display.drawing import draw_intervals
from catebench.inference.estimate import pairwise_tests
from catebench.inference.matched import matched_estimate
from catebench_plugins.analyses.hidden_confounder import GroupAnalysis


class StrataEffects(GroupAnalysis):
    """Matched effects in the propensity's strata and `data.strata`, with tests and sensitivity."""

    key = "strata"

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

    def check_settings(self) -> None:
        super().check_settings()
        require_choice("analysis.strata.estimand", self.estimand, ["ate", "att"])
        require_count("analysis.strata.neighbours", self.neighbours, 1, 100)

    def run(self, held_out: HeldOut) -> Findings:
        sample, findings = held_out.sample, Findings()
        if not (partitions := declared_strata(sample)):
            raise Unsupported("The strata analysis needs data.strata.")
        options: dict[str, Any] = {"estimand": self.estimand, "neighbours": self.neighbours}
        rows, tests, everything = [], {}, {}
        for name, groups in partitions.items():
            estimates = {k: matched_estimate(sample, g, **options) for k, g in groups.items()}
            for label, estimate in estimates.items():
                plain = matched_estimate(sample, groups[label], adjust=False, **options)
                treated = sample.treatment[groups[label]].sum()
                row = {"n_treated": treated, "n_control": len(groups[label]) - treated}
                row |= estimate.row(self.level) | {"plain": plain.value, "plain_se": plain.se}
                shown = dict.fromkeys(row, np.nan) if estimate.reason else row
                rows.append({"variable": name, "stratum": label, **shown, "note": estimate.note})
                everything[f"{name}: {label}"] = estimate
            tests[name] = pairwise_tests(estimates)

        table = pd.DataFrame(rows)
        caption = (
            f"The matched {self.estimand.upper()} by stratum, adjusted for the differences that "
            f"matching leaves, with {self.level:.0%} intervals. Plain is without that adjustment."
        )
        draw = partial(
            draw_intervals,
            names=["variable", "stratum"],
            xlabel=f"Effect on {held_out.study.label}",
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
