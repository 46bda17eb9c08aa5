"""An analysis turns held-out predictions into metrics, tables and figures."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from catebench.contracts.held_out import HeldOut
from catebench.core.configurable import Configurable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Drawing = Callable[["Figure", pd.DataFrame], None]


@dataclass
class Findings:
    """What an analysis found. It is shared, so nothing in it may describe fewer than five units.

    Attributes:
        metrics: Numbers by name.
        tables: Frames by name; `add` stores one with its caption and figure.
        captions: Each table's caption.
        figures: For some tables, a function that draws it on an empty figure.
        notes: Remarks that are shown beside the leaderboard.
        columns: A value for each row of the sample, by name. These alone are not shared: they
            go to `cate.csv`.
    """

    metrics: dict[str, float] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    captions: dict[str, str] = field(default_factory=dict)
    figures: dict[str, Drawing] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    columns: dict[str, np.ndarray] = field(default_factory=dict)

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
        self.columns |= other.columns


class Analysis(Configurable):
    """Turns one run's held-out predictions into `Findings`. Write `run(held_out)`.

    Attributes:
        uses_bootstrap: Whether `run` iterates over `held_out.bootstrap`, so that a sweep can
            fit the draws beforehand.
        uses_instrument: Whether it is right for a sample with an instrument, in which
            `sample.treatment` is that instrument. If not, it is passed over with a note.
    """

    uses_bootstrap = False
    uses_instrument = False

    def run(self, held_out: HeldOut) -> Findings:
        """Where it does not apply, raise `Unsupported` with the reason; the run goes on."""
        raise NotImplementedError

    def predict(self, held_out: HeldOut, x: pd.DataFrame) -> dict[str, np.ndarray]:
        """Further columns for `catebench predict`, such as a rule's choice for the new rows `x`."""
        return {}
