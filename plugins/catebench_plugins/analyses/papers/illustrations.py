"""The two papers' diagrams. None of them is estimated from data."""

import numpy as np
import pandas as pd

from catebench import Analysis, Findings, HeldOut
from catebench.core.setting_checks import require_number
from catebench.display.drawing import Figure


class Budget(Analysis):
    """An illustration: income against earnings under AFDC and Jobs First, in dollars a month."""

    question = "illustration"
    depends_on = "study"

    def __init__(
        self,
        benefit: float = 543.0,
        disregard: float = 90.0,
        withdrawal: float = 0.73,
        poverty_line: float = 1111.0,
    ) -> None:
        self.benefit = benefit
        self.disregard = disregard
        self.withdrawal = withdrawal
        self.poverty_line = poverty_line

    def check_settings(self) -> None:
        require_number("analysis.budget.benefit", self.benefit, 0)
        require_number("analysis.budget.disregard", self.disregard, 0)
        require_number("analysis.budget.withdrawal", self.withdrawal, 0.01, 1)
        require_number("analysis.budget.poverty_line", self.poverty_line, 0)

    def run(self, held_out: HeldOut) -> Findings:
        end, line = self.disregard + self.benefit / self.withdrawal, self.poverty_line
        points = {
            0: "",
            self.disregard: "B",
            end: "E",
            line: "FPL",
            line + 0.01: "",
            1.7 * line: "",
        }
        table = pd.DataFrame(sorted(points.items()), columns=["earnings", "point"])
        earnings = table["earnings"]
        withdrawn = (self.withdrawal * (earnings - self.disregard)).clip(0, self.benefit)
        table["afdc"] = earnings + self.benefit - withdrawn
        table["jobs_first"] = earnings + self.benefit * (earnings <= line)
        caption = (
            "An illustration, not an estimate. AFDC withdraws the benefit from the disregard B "
            "until it ends at E. Jobs First pays it in full up to the federal poverty line (FPL)."
        )
        findings = Findings()
        findings.add(
            "budget",
            table,
            caption,
            _draw_budget,
            title="Income under the two programmes",
            is_for_figure=True,
        )
        return findings


class Resistance(Analysis):
    """An illustration: effects by the propensity and by unobserved resistance to treatment."""

    question = "illustration"
    depends_on = "study"

    def run(self, held_out: HeldOut) -> Findings:
        steps = (np.arange(40) + 0.5) / 40
        propensity, resistance = (grid.ravel() for grid in np.meshgrid(steps, steps))
        table = pd.DataFrame({"propensity": propensity, "resistance": resistance})
        table["unconfounded"] = 1 - propensity
        table["confounded"] = 1 - (propensity + resistance) / 2
        caption = (
            "An illustration, not an estimate: the marginal treatment effect is not identified "
            "without an instrument. Darker is a larger effect. Units are treated where their "
            "propensity exceeds their resistance, so the treated with a low propensity are those "
            "with little resistance."
        )
        findings = Findings()
        findings.add(
            "resistance",
            table,
            caption,
            _draw_resistance,
            title="Selection on unobserved resistance",
            is_for_figure=True,
        )
        return findings


class Workflow(Analysis):
    """An illustration: the steps of the honest causal tree."""

    question = "illustration"
    depends_on = "study"

    def run(self, held_out: HeldOut) -> Findings:
        steps = [
            ("All rows", "Estimate the propensity, and split the clusters in two"),
            ("Growing half", "Split where the adjusted effects differ most"),
            ("Growing half", "Prune by cross-validation"),
            ("Estimation half", "Match within each node, for its effect and error"),
        ]
        findings, table = Findings(), pd.DataFrame(steps, columns=["rows", "step"])
        findings.add(
            "workflow",
            table,
            "An illustration.",
            _draw_workflow,
            title="How the causal tree is built",
            is_for_figure=True,
        )
        return findings


def _draw_budget(figure: Figure, table: pd.DataFrame) -> None:
    axes = figure.subplots()
    axes.plot(table["earnings"], table["jobs_first"], label="Jobs First")
    axes.plot(table["earnings"], table["afdc"], "--", label="AFDC")
    axes.plot(table["earnings"], table["earnings"], ":", color="0.4", label="Earnings alone")
    for row in table[table["point"] != ""].itertuples():
        axes.axvline(row.earnings, color="0.85", linewidth=0.8, zorder=0)
        axes.text(row.earnings, 0.02, f" {row.point}", transform=axes.get_xaxis_transform())
    axes.set(xlabel="Earnings (US$ a month)", ylabel="Earnings and benefit (US$ a month)")
    axes.set(xlim=0, ylim=0, title="Illustration")
    axes.legend(loc="lower right")


def _draw_resistance(figure: Figure, table: pd.DataFrame) -> None:
    figure.set_size_inches(6.4, 6)
    panels = figure.subplots(2, 2, sharex=True, sharey=True)
    treated = table[table["propensity"] >= table["resistance"]]
    for row, column in zip(panels, ("unconfounded", "confounded"), strict=True):
        for axes, (who, part) in zip(
            row, [("all units", table), ("the treated", treated)], strict=True
        ):
            grid = part.pivot_table(column, "resistance", "propensity")
            axes.imshow(grid, origin="lower", extent=(0, 1, 0, 1), cmap="Blues", vmin=-0.1, vmax=1)
            axes.set(title=f"Illustration: {column}, {who}", xlabel="Propensity e(x)")
            axes.set_ylabel("Unobserved resistance u")
            axes.label_outer()


def _draw_workflow(figure: Figure, table: pd.DataFrame) -> None:
    axes = figure.subplots()
    axes.set(xlim=(-1, 1), ylim=(len(table) - 0.5, -0.5))
    axes.axis("off")
    box = {"boxstyle": "round,pad=0.6", "facecolor": "#DCEBF5", "edgecolor": "0.3"}
    for index, row in enumerate(table.itertuples()):
        axes.text(0, index, f"{row.rows}\n{row.step}", ha="center", va="center", bbox=box)
        if index:
            axes.annotate("", (0, index - 0.27), (0, index - 0.73), arrowprops={"arrowstyle": "->"})
