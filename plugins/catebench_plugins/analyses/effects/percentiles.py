"""CATEs by percentile of the untreated outcome (Strittmatter 2019, Figures 2 to 8)."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from catebench import Analysis, Findings, HeldOut
from catebench.core.setting_checks import require_count, require_level
from catebench.data.privacy import MIN_UNITS, count_units, safe_range
from catebench.display.drawing import BLUE, ORANGE, Figure, wrapped, zero_line
from catebench.stats.quantiles import Distribution
from catebench_plugins.analyses.effects.by_outcome import CORRECTED, HEADINGS, mean_effects


class Percentiles(Analysis):
    """The controls' mean held-out effect by percentile of their outcome, with bootstrap bands."""

    question = "distribution"
    uses_bootstrap = True

    def __init__(self, bins: int = 20, level: float = 0.99) -> None:
        self.bins = bins
        self.level = level

    def check_settings(self) -> None:
        require_count("analysis.percentiles.bins", self.bins, 2, 100)
        require_level("analysis.percentiles.level", self.level)

    def run(self, held_out: HeldOut) -> Findings:
        sample, study = held_out.sample, held_out.study
        control = sample.treatment == 0
        outcomes = Distribution(sample.outcome[control], sample.arm_weight[control])
        most = count_units(sample.cluster[control]) // (2 * MIN_UNITS)
        tops = bin_tops(outcomes, max(min(self.bins, most), 2))

        def groups(draw: HeldOut) -> list[np.ndarray]:
            bins = np.searchsorted(tops[:-1], draw.sample.outcome)
            return [bins == index for index in range(len(tops))]

        ends = 100 * outcomes.cdf(tops)
        table = pd.DataFrame({"from": np.append(0, ends[:-1]), "to": ends})
        table = table.join(mean_effects(held_out, groups, self.level))
        ranges = {
            name: np.array(safe_range(values[sample.rows], sample.cluster))
            for name, values in study.line_values.items()
        }
        lines = {name: 100 * outcomes.cdf(r) for name, r in ranges.items() if np.isfinite(r).all()}
        caption = (
            "The mean held-out CATE by percentile of the untreated outcome, with pointwise "
            f"{self.level:.0%} cluster bootstrap bands. A mass point is one wide bin. {CORRECTED}"
        )
        findings = Findings()
        draw = partial(_draw, outcome=study.label, lines=lines, level=self.level)
        findings.add(
            "percentiles",
            table,
            caption,
            draw,
            title="Effects by percentile of the untreated outcome",
            headings=HEADINGS,
            level=self.level,
            is_for_figure=True,
            along="to",
            axis=f"Percentile of untreated {study.label}",
        )
        return findings


def bin_tops(outcomes: Distribution, bins: int) -> np.ndarray:
    """The highest outcome in each bin. A value that fills a bin by itself gets its own."""
    tops = np.unique(outcomes.quantile(np.arange(1, bins + 1) / bins))
    is_mass = outcomes.cdf(tops) - outcomes.below(tops) >= 1 / bins
    below = outcomes.below(tops[is_mass])
    # What a mass point leaves of a bin joins the next one, if it is a sliver.
    is_sliver = np.diff(outcomes.cdf(tops), prepend=0) < 0.5 / bins
    tops = np.append(tops[:-1][~is_sliver[:-1]], tops[-1])
    return np.union1d(tops, outcomes.quantile(below[below > 0]))


def _draw(
    figure: Figure, table: pd.DataFrame, outcome: str, lines: dict[str, np.ndarray], level: float
) -> None:
    axes, edges = figure.subplots(), [0, *table["to"]]
    if has_band := table["lower"].notna().any():
        shading: dict[str, Any] = {
            "fill": True,
            "color": BLUE,
            "alpha": 0.2,
            "label": f"{level:.0%} band for the estimator's own curve",
        }
        axes.stairs(table["upper"], edges, baseline=table["lower"], **shading)
    axes.stairs(
        table["estimate"], edges, baseline=None, color=BLUE, linewidth=1.6, label="Estimate"
    )
    bars = table["corrected_upper"] - table["corrected"] if has_band else None
    style: dict[str, Any] = {
        "color": ORANGE,
        "markersize": 3,
        "linewidth": 0.8,
        "label": f"Corrected, with {level:.0%} interval for the true mean",
    }
    axes.errorbar((table["from"] + table["to"]) / 2, table["corrected"], bars, fmt="o", **style)
    for (name, ends), dashes in zip(lines.items(), ["--", ":", "-."] * len(lines), strict=False):
        axes.axvline(
            ends[0], color="0.4", linestyle=dashes, linewidth=0.8, label=f"Range of {name}"
        )
        axes.axvline(ends[1], color="0.4", linestyle=dashes, linewidth=0.8)
    zero_line(axes)
    axes.use_sticky_edges = False
    axes.set(xlabel=wrapped(f"Percentile of untreated {outcome}", 80), xlim=(0, 100))
    axes.set_ylabel(wrapped(f"Mean effect on {outcome}"))
    figure.legend(loc="outside lower center", ncols=2, fontsize=8)
