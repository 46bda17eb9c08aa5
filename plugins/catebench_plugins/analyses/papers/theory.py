"""The four predictions of the labour supply model (Strittmatter 2019, Section 2)."""

import numpy as np
import pandas as pd

from catebench import Analysis, Findings, HeldOut
from catebench.core.setting_checks import require_level
from catebench.data.privacy import TOO_FEW
from catebench_plugins.analyses.effects.by_outcome import CORRECTED, HEADINGS, mean_effects

# The untreated outcome, as a multiple of the first reference line: above, up to, and the sign.
PREDICTIONS = {
    "no earnings": (-np.inf, 0, "positive"),
    "far below the line": (0, 0.5, "positive"),
    "around the line": (0.75, 1.5, "negative"),
    "far above the line": (2.1, np.inf, "none"),
}


class Theory(Analysis):
    """The predictions of labour supply theory beside the estimates; three need `data.lines`."""

    question = "distribution"
    uses_bootstrap = True

    def __init__(self, level: float = 0.99) -> None:
        self.level = level

    def check_settings(self) -> None:
        require_level("analysis.theory.level", self.level)

    def run(self, held_out: HeldOut) -> Findings:
        line = next(iter(held_out.study.line_values.values()), None)

        def groups(draw: HeldOut) -> list[np.ndarray]:
            outcome = draw.sample.outcome
            ratio = outcome / (np.nan if line is None else line[draw.sample.rows])
            ratio = np.where(outcome == 0, 0, ratio)
            return [(ratio > low) & (ratio <= high) for low, high, _ in PREDICTIONS.values()]

        table = mean_effects(held_out, groups, self.level)
        signs = [table["lower"] > 0, table["upper"] < 0]
        found = np.select(signs, ["positive", "negative"], "not significant").astype(object)
        found[table["lower"].isna()] = "no bootstrap"
        found[table["estimate"].isna()] = f"not estimable: {TOO_FEW}, or no data.lines"
        table.insert(0, "untreated_outcome", list(PREDICTIONS))
        table.insert(1, "predicted", [sign for *_, sign in PREDICTIONS.values()])
        table.insert(2, "found", found)
        caption = (
            f"Each group's mean CATE, with {self.level:.0%} intervals. What is found is judged by "
            "the estimator's own interval. "
            "The theory speaks of individual effects; a CATE averages over everyone with the same "
            f"covariates, so it blurs neighbouring groups. {CORRECTED}"
        )
        findings = Findings()
        findings.add(
            "theory",
            table,
            caption,
            title="The labour supply theory's predictions",
            leads=True,
            headings=HEADINGS | {"predicted": "Theory predicts"},
            level=self.level,
            verdict=_verdict(table) if table["lower"].notna().any() else "",
            along="untreated_outcome",
            axis=f"Untreated {held_out.study.label}",
        )
        return findings


def _verdict(table: pd.DataFrame) -> str:
    """A gain counts in either of the two lowest groups."""
    signs = set(table["found"][table["found"] == table["predicted"]])
    opposite = table["predicted"].map({"positive": "negative", "negative": "positive"})
    if (table["found"] == opposite).any():
        return "An effect has the sign opposite to the theory's."
    if len(signs) == 2:
        return "Both the theory's gains and its losses are found."
    if not signs:
        return "Neither the theory's gains nor its losses are found."
    return f"Only the theory's {'gains' if 'positive' in signs else 'losses'} are found."
