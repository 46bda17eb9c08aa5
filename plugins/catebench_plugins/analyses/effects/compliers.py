"""The parts of the effect on compliers. This runs whenever there is an instrument."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from catebench import Analysis, Findings, HeldOut, Unsupported
from catebench.core.setting_checks import require_level
from catebench.display.drawing import Figure, intervals, key, wrapped
from catebench.inference.estimands import ESTIMANDS
from catebench.inference.estimate import estimates_table
from catebench.inference.groups import Group, declared_groups
from catebench.stats.averages import critical_value


class ComplierEffects(Analysis):
    """The first stage and the effect on compliers, overall and in the declared groups."""

    question = "size"
    depends_on = "study"
    uses_instrument = True

    def __init__(self, level: float = 0.95) -> None:
        self.level = level

    def check_settings(self) -> None:
        require_level("analysis.compliers.level", self.level)

    def run(self, held_out: HeldOut) -> Findings:
        sample, study, findings = held_out.sample, held_out.study, Findings()
        if sample.compliers is None:
            raise Unsupported("It needs data.instrument.")
        groups = [Group("everyone", "", np.ones(len(sample), bool), "")]
        groups += declared_groups(study, sample)
        table = estimates_table({one: one.effect(sample) for one in groups}, "group", self.level)
        table["group"] = [group.name for group in groups]
        outcome = ESTIMANDS["ate"].score(sample.as_assigned)
        take_up, parts = replace(outcome, values=sample.compliers.take_up_score), list[Any]()
        for group in groups:
            parts.append({})
            for name, score in () if group.reason else [("first_stage", take_up), ("itt", outcome)]:
                parts[-1] |= score.take(group.rows).average().metrics(name, "se")
        table = pd.concat(
            [table[["group"]], pd.DataFrame(parts), table.drop(columns="group")], axis=1
        )
        caption = (
            "The first stage is the instrument's effect on the treatment, which is the share of "
            "compliers. Its effect on the outcome, divided by that, is the effect on them. The "
            f"{self.level:.0%} intervals hold under a weak first stage, and need not be symmetric."
        )
        draw = partial(_draw, outcome=study.label, level=self.level)
        headings = {
            "first_stage": "First stage",
            "itt": "Effect of the instrument",
            "estimate": "Effect on compliers",
        }
        findings.add(
            "compliers",
            table,
            caption,
            draw,
            title="The effect on compliers",
            headings=headings,
            level=self.level,
        )
        return findings


def _draw(figure: Figure, table: pd.DataFrame, outcome: str, level: float) -> None:
    figure.set_size_inches(7.4, 1.5 + 0.25 * len(table))
    left, right = figure.subplots(1, 2, sharey=True, width_ratios=[2, 3])
    share, margin = table["first_stage"], critical_value(level) * table["first_stage_se"]
    intervals(
        left, table.assign(estimate=share, lower=share - margin, upper=share + margin), ["group"]
    )
    intervals(right, table, ["group"])
    left.set_xlabel("First stage")
    right.set_xlabel(wrapped(f"Effect on {outcome} among compliers", 45))
    key(figure, level)
