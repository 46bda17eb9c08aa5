"""What the analyses of strata and of tree nodes share: a confounder's possible bias."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from catebench import Analysis, Findings, Sample
from catebench.core.setting_checks import require_level, require_numbers
from catebench.display.numbers import cell_text
from catebench.inference.estimate import Estimate
from catebench.inference.sensitivity import sensitivity
from catebench.stats.averages import weighted_variance


class GroupAnalysis(Analysis):
    """`gammas` default to 0.1, 0.2 and 0.4: as they are for an outcome between 0 and 1, and else
    in standard deviations. `lambdas` default to 0.1 and 0.2, signed to work against the estimate.
    """

    key: str  # the analysis's name in messages
    gammas: list[float] | None
    lambdas: list[float] | None
    level: float

    def check_settings(self) -> None:
        prefix = f"analysis.{self.key}"
        require_level(f"{prefix}.level", self.level)
        require_numbers(f"{prefix}.gammas", self.gammas)
        require_numbers(f"{prefix}.lambdas", self.lambdas, -1, 1)

    def add_sensitivity(
        self,
        findings: Findings,
        name: str,
        sample: Sample,
        estimates: Mapping[str, Estimate],
        labels: Mapping[str, str],
        **how: Any,
    ) -> None:
        is_share = sample.outcome.min() >= 0 and sample.outcome.max() <= 1
        unit = 1 if is_share else weighted_variance(sample.outcome, sample.weight) ** 0.5
        gammas = unit * np.array([0.1, 0.2, 0.4]) if self.gammas is None else self.gammas
        parts = {}
        for group, estimate in estimates.items():
            against = (
                np.copysign([0.1, 0.2], estimate.value) if self.lambdas is None else self.lambdas
            )
            grid = list(np.atleast_1d(gammas)), list(np.atleast_1d(against))
            parts[group] = (
                pd.DataFrame({"note": [estimate.note]})
                if estimate.reason
                else sensitivity(estimate, *grid, self.level)
            )
        table = pd.concat(parts, names=["group"]).droplevel(1).reset_index()
        caption = (
            "Each estimate less the bias from a hidden binary trait: its effect on the outcome, "
            "times its gap, which is its share among the treated less that among the controls. "
            f"At the effect in the last column, the {self.level:.0%} interval first holds zero."
        )
        rows = [row for g, part in parts.items() for row in _by_gap(labels[g], estimates[g], part)]
        headings = {"gap": "The trait's gap", "gamma_at_loss": "Effect that ends significance"}
        findings.add(
            name,
            table,
            caption,
            shown=pd.DataFrame(rows),
            headings=headings,
            percent=["gap"],
            **how,
        )


def _by_gap(label: str, estimate: Estimate, grid: pd.DataFrame) -> list[dict[str, Any]]:
    """The grid with a column for each gamma."""
    if estimate.reason:
        return [{"group": label, "note": estimate.note}]
    return [
        {"group": label, "estimate": estimate.value, "se": estimate.se, "gap": gap}
        | {f"If its effect is {cell_text(r.gamma)}": r.estimate for r in part.itertuples()}
        | {"gamma_at_loss": part["gamma_at_loss"].iloc[0]}
        for gap, part in grid.groupby("lambda", sort=False)
    ]
