"""Potential against simulated outcome distributions (Strittmatter 2019, Section 6)."""

from functools import partial

import numpy as np
import pandas as pd

from catebench import Analysis, Findings, HeldOut
from catebench.display.drawing import Figure
from catebench.inference.nesting import Pair, ks_test, potential_and_simulated


class KolmogorovSmirnov(Analysis):
    """Tests whether the CATEs explain the whole difference between the outcome distributions."""

    uses_bootstrap = True

    def run(self, held_out: HeldOut) -> Findings:
        pairs = _pairs(held_out)
        draws, centre = map(_pairs, held_out.bootstrap), _pairs(held_out.bootstrap_centre)
        findings = Findings(ks_test(pairs, draws, centre))
        potential = pairs[0][0]
        if (
            mass := (potential.cdf(potential.values) - potential.below(potential.values)).max()
        ) > 0.05:
            findings.notes.append(
                f"{mass:.0%} of the untreated outcomes are one value, which dominates the KS "
                "tests: they then reject any continuous CATE, and rarely one with few values."
            )
        parts = dict(zip(("y0", "y0_simulated", "y1", "y1_simulated"), sum(pairs, ()), strict=True))
        ends = np.array([part.quantile(np.array([0.005, 0.995])) for part in parts.values()])
        grid = np.linspace(ends.min(), ends.max(), 300)
        table = pd.DataFrame({"outcome": grid} | {name: d.cdf(grid) for name, d in parts.items()})
        caption = (
            "Each arm's outcome distribution, and the other arm's outcomes moved by their CATEs. "
            "The KS statistic is the largest gap. It tests nesting and does not rank estimators."
        )
        findings.add("distributions", table, caption, partial(_draw, outcome=held_out.study.label))
        return findings


def _pairs(held_out: HeldOut) -> tuple[Pair, Pair]:
    sample = held_out.sample
    return potential_and_simulated(
        sample.outcome, sample.treatment, held_out.effects, sample.arm_weight
    )


def _draw(figure: Figure, table: pd.DataFrame, outcome: str) -> None:
    figure.set_size_inches(7.5, 3.6)
    panels = figure.subplots(1, 2, sharey=True)
    for axes, arm, title in zip(panels, ("y0", "y1"), ("Untreated", "Treated"), strict=True):
        axes.step(table["outcome"], table[arm], where="post", label="Potential")
        axes.step(
            table["outcome"], table[f"{arm}_simulated"], "--", where="post", label="Simulated"
        )
        axes.set(title=title, xlabel=outcome, ylim=(0, 1.01))
    panels[0].set_ylabel("Cumulative share")
    panels[0].legend(loc="lower right")
