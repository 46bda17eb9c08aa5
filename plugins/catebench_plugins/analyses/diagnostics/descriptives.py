"""Who is in each arm (Strittmatter 2019, Tables 2, B.1 and B.2, and Figure B.1)."""

from functools import partial

import numpy as np
import pandas as pd

from catebench import Analysis, Findings, HeldOut, Sample
from catebench.data.naming import Naming
from catebench.display.drawing import Figure
from catebench.stats.balance import arm_moments, standardised_difference
from catebench_plugins.analyses.summaries import (
    BLANKS,
    COARSENED,
    covariate_columns,
    distribution_curves,
    for_readers,
    take,
    withheld,
)

_HEADINGS = {
    "control_mean": "Controls: mean or share",
    "treated_mean": "Treated: mean or share",
    "control_sd": "Standard deviation",
    "treated_sd": "Standard deviation",
}


class Descriptives(Analysis):
    """Means by arm with standardised differences, missing values, and the outcome distributions."""

    question = "design"
    depends_on = "study"

    def run(self, held_out: HeldOut) -> Findings:
        sample, study, findings = held_out.sample, held_out.study, Findings()
        outcomes = {f"outcome: {study.roles['outcome']}": sample.outcome}
        if held_out.is_observed:
            outcomes |= {f"share: {name}": study.subgroup(name, sample) for name in study.subgroups}
        columns = pd.concat([pd.DataFrame(outcomes), covariate_columns(sample)], axis=1)
        arms = {"treated": sample.treatment == 1, "control": sample.treatment == 0}
        counts = [f"{rows.sum():,} {name} rows" for name, rows in arms.items()]
        caption = (
            f"Weighted means and standard deviations of {' and '.join(counts)}. A standardised "
            f"difference, here in percent, is commonly called large from 20. {BLANKS}"
        )
        table, naming = _balance(columns, sample), Naming(study, sample)
        shown = _shown(table, columns, naming)
        shown.loc[0, "variable"] = f"outcome: {study.label}"
        findings.add(
            "descriptives",
            table,
            caption,
            title="The treated and the controls",
            shown=shown,
            headings=_HEADINGS,
        )

        missing = sample.controls.isna().rename(columns=str)
        if missing.any(axis=None):
            table = _balance(missing.loc[:, missing.any()], sample)
            caption, shown = (
                f"The share of missing values in each arm. {BLANKS}",
                _shown(table, missing, naming),
            )
            findings.add("missing_values", table, caption, shown=shown, headings=_HEADINGS)

        parts = sample.outcome, sample.arm_weight, sample.cluster
        table = distribution_curves({name: take(parts, rows) for name, rows in arms.items()})
        caption = (
            "The potential outcome distributions, with each arm weighted to the population. "
            + COARSENED
        )
        findings.add(
            "outcome_distributions",
            table,
            caption,
            partial(_draw, outcome=study.label),
            title="The outcome in each arm",
            is_for_figure=True,
        )
        return findings


def _balance(columns: pd.DataFrame, sample: Sample) -> pd.DataFrame:
    table = arm_moments(columns, sample.treatment, sample.weight)
    for arm, name in enumerate(["control", "treated"]):
        rows = sample.treatment == arm
        hidden = withheld(columns[rows], sample.cluster[rows])
        table.loc[hidden, [f"{name}_mean", f"{name}_sd"]] = np.nan
    table["standardised_difference"] = 100 * standardised_difference(table).abs()
    return table.rename_axis("variable").reset_index()


def _shown(table: pd.DataFrame, columns: pd.DataFrame, naming: Naming) -> pd.DataFrame:
    """A share says all about its dummy, so it needs no standard deviation."""
    shown = for_readers(table, columns, naming)
    shown.loc[shown["is_share"], ["control_sd", "treated_sd"]] = np.nan
    return shown


def _draw(figure: Figure, table: pd.DataFrame, outcome: str) -> None:
    axes = figure.subplots()
    axes.step(table["outcome"], table["treated"], where="post", label="Treated")
    axes.step(table["outcome"], table["control"], "--", where="post", label="Untreated")
    axes.set(xlabel=outcome, ylabel="Cumulative share", ylim=(0, 1.01))
    axes.legend(loc="lower right")
