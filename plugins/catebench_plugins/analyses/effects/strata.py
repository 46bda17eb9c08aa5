"""Matched effects within declared strata (Brand and others 2019, Tables 3, 4 and B)."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from catebench import Findings, HeldOut, Unsupported
from catebench.core.errors import require_choice
from catebench.core.setting_checks import require_count
from catebench.data.naming import Naming
from catebench.data.partitions import declared_strata
from catebench.display.drawing import draw_intervals
from catebench.inference.estimands import ESTIMANDS
from catebench.inference.estimate import pairwise_tests
from catebench.inference.matched import matched_estimate
from catebench_plugins.analyses.hidden_confounder import GroupAnalysis


class StrataEffects(GroupAnalysis):
    """Matched effects in the propensity's strata and `data.strata`, with tests and sensitivity."""

    question = "who"
    depends_on = "study"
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
        rows, tests, everything, names = [], {}, {}, {}
        naming = Naming(held_out.study, sample)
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
                names[f"{name}: {label}"] = f"{naming.term(name)}: {naming.stratum(name, label)}"
            tests[name] = pairwise_tests(estimates)

        def named(table: pd.DataFrame, *strata: str) -> pd.DataFrame:
            labels = {
                c: list(map(naming.stratum, table["variable"], table[c], strict=True))
                for c in strata
            }
            return table.assign(variable=table["variable"].map(naming.term), **labels)

        table = pd.DataFrame(rows)
        caption = (
            f"The {ESTIMANDS[self.estimand].words} in each stratum, by matching, with "
            f"{self.level:.0%} intervals. It is adjusted for the differences that matching leaves."
        )
        draw = partial(
            draw_intervals,
            names=["variable", "stratum"],
            xlabel=f"Effect on {held_out.study.label}",
            level=self.level,
        )
        findings.add(
            "strata",
            table,
            caption,
            draw,
            title="Matched effects by stratum",
            shown=named(table, "stratum"),
            headings={"plain": "Not adjusted", "plain_se": "", "df": ""},
            level=self.level,
        )
        caption = (
            "Differences between the strata of each variable, first less second. The corrected "
            "p-value allows for that variable's pairs, by Holm's method."
        )
        table = pd.concat(tests, names=["variable"]).droplevel(1).reset_index()
        instead = "No variable has two strata that can be compared." * table.empty
        findings.add(
            "strata_tests",
            table,
            caption,
            title="Differences between strata",
            shown=named(table, "first", "second"),
            instead=instead,
        )
        title = "The strata's effects under a hidden confounder"
        self.add_sensitivity(
            findings,
            "strata_sensitivity",
            sample,
            everything,
            names,
            title=title,
            question="design",
        )
        return findings
