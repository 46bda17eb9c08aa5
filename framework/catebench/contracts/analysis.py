"""An analysis turns held-out predictions into metrics, tables and figures."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pandas as pd

from catebench.contracts.held_out import HeldOut
from catebench.core.configurable import Configurable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Drawing = Callable[["Figure", pd.DataFrame], None]


@dataclass
class Findings:
    """Tables go to MLflow and the report, so they hold no row-level data."""

    metrics: dict[str, float] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    captions: dict[str, str] = field(default_factory=dict)
    # Each draws the table of its name on an empty figure, and computes nothing.
    figures: dict[str, Drawing] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # shown beside the leaderboard

    def add(
        self, name: str, table: pd.DataFrame, caption: str, draw: Drawing | None = None
    ) -> None:
        self.tables[name], self.captions[name] = table, caption
        if draw is not None:
            self.figures[name] = draw

    def update(self, other: "Findings") -> None:
        self.metrics |= other.metrics
        self.tables |= other.tables
        self.captions |= other.captions
        self.figures |= other.figures
        self.notes += other.notes


class Analysis(Configurable):
    uses_bootstrap = False

    def run(self, held_out: HeldOut) -> Findings:
        """Raise `Unsupported` where the analysis does not apply; the run then goes on without."""
        raise NotImplementedError
