"""Matching beside the forest (Brand and others 2019, Table 2 and Figures 2 and 3)."""

from functools import partial

import pandas as pd

from catebench import Analysis, Findings, HeldOut
from catebench.core.errors import require_choice
from catebench.core.setting_checks import require_count
from catebench.data.naming import Naming
from catebench.display.drawing import Figure, draw_histograms, short
from catebench.inference.estimands import ESTIMANDS
from catebench.inference.estimate import estimates_table
from catebench.inference.matched import matched_estimate
from catebench.stats.balance import arm_moments, standardised_difference
from catebench.stats.matching import Matches
from catebench_plugins.analyses.diagnostics.propensity import with_forests
from catebench_plugins.analyses.summaries import covariate_columns, histogram

_ROWS_SHOWN = 40


class Matching(Analysis):
    """Nearest-neighbour matching on the log odds of the propensity, with Abadie-Imbens errors."""

    question = "design"
    depends_on = "study"

    def __init__(self, neighbours: int = 4, noise: str = "larger") -> None:
        self.neighbours = neighbours
        self.noise = noise

    def check_settings(self) -> None:
        require_count("analysis.matching.neighbours", self.neighbours, 1, 100)
        require_choice("analysis.matching.noise", self.noise, ["larger", "local", "pooled"])

    def run(self, held_out: HeldOut) -> Findings:
        sample, findings, parts = held_out.sample, Findings(), {}
        forests = with_forests(sample)
        for name, words in [("ate", "everyone (ATE)"), ("att", "the treated (ATT)")]:
            match = partial(
                matched_estimate,
                sample,
                estimand=name,
                neighbours=self.neighbours,
                noise=self.noise,
            )
            methods = {
                "matching": match(adjust=False),
                "matching, adjusted": match(),
                "forest, doubly robust": ESTIMANDS[name].score(forests).average(),
            }
            methods["doubly robust, as in the headline"] = ESTIMANDS[name].score(sample).average()
            findings.metrics |= methods["matching"].metrics(f"matching_{name}", "se")
            parts[words] = estimates_table(methods, "method")
        table = pd.concat(parts, names=["effect_on"]).droplevel(1).reset_index()
        caption = (
            f"A check on the headline: the same effects by matching with {self.neighbours} "
            "neighbours, plain and adjusted for the differences that it leaves; and by forests."
        )
        findings.add(
            "average_effects",
            table,
            caption,
            title="Average effects by other methods",
            question="size",
        )

        matches = Matches(sample.matching_score, sample.treatment, sample.weight, self.neighbours)
        weights = {
            "raw": sample.weight,
            "matched": sample.weight + matches.use(sample.weight),
            "forest_weighted": forests.arm_weight,
        }
        columns = covariate_columns(sample)
        moments = {name: arm_moments(columns, sample.treatment, w) for name, w in weights.items()}
        table = pd.DataFrame(
            {k: standardised_difference(m, moments["raw"]) for k, m in moments.items()}
        )
        caption = "Standardised differences between the arms, before and after adjusting."
        table = table.rename_axis("covariate").reset_index()
        shown = table.assign(covariate=table["covariate"].map(Naming(held_out.study, sample).term))
        findings.add(
            "balance",
            table,
            caption,
            _draw_balance,
            title="Balance",
            decimals=2,
            shown=shown,
            is_for_figure=True,
        )

        table = histogram(
            {"share": (matches.effects(sample.outcome), sample.weight, sample.cluster)}
        )
        caption = "Each unit's outcome against its matches'. Most of this spread is noise."
        draw = partial(draw_histograms, xlabel=f"Matched difference in {held_out.study.label}")
        findings.add(
            "matched_effects", table, caption, draw, title="Matched differences", is_for_figure=True
        )
        return findings


def _draw_balance(figure: Figure, table: pd.DataFrame) -> None:
    table = table.sort_values("raw", key=abs, na_position="first").tail(_ROWS_SHOWN)
    figure.set_size_inches(6.4, 1.4 + 0.2 * len(table))
    axes, rows = figure.subplots(), range(len(table))
    for name, marker in zip(table.columns[1:], "os^", strict=True):
        axes.plot(
            table[name], rows, marker, markersize=4.5, label=name.replace("_", "-").capitalize()
        )
    axes.axvspan(-0.1, 0.1, color="0.93", zorder=0, label="Within 0.1")
    axes.axvline(0, color="0.2", linewidth=0.6)
    axes.set_yticks(rows, [short(name) for name in table["covariate"]])
    axes.set_xlabel("Treated less control (standard deviations)")
    figure.legend(loc="outside lower center", ncols=4)
