"""An analysis turns held-out predictions into metrics, tables and figures."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from catebench.contracts.held_out import HeldOut
from catebench.contracts.presentation import Presentation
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
        presentations: How each table is shown to readers.
        rendered: In place of some tables, their files as another run of the sweep made them.
    """

    metrics: dict[str, float] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    captions: dict[str, str] = field(default_factory=dict)
    figures: dict[str, Drawing] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    columns: dict[str, np.ndarray] = field(default_factory=dict)
    presentations: dict[str, Presentation] = field(default_factory=dict)
    rendered: dict[str, dict[str, bytes]] = field(default_factory=dict)

    def add(
        self, name: str, table: pd.DataFrame, caption: str, draw: Drawing | None = None, **how: Any
    ) -> None:
        """Store a table. `how` takes the fields of `catebench.Presentation`."""
        self.tables[name], self.captions[name] = table, caption
        self.presentations[name] = Presentation(**how)
        if draw is not None:
            self.figures[name] = draw

    def update(self, other: Findings) -> None:
        self.metrics |= other.metrics
        self.tables |= other.tables
        self.captions |= other.captions
        self.figures |= other.figures
        self.notes += other.notes
        self.columns |= other.columns
        self.presentations |= other.presentations
        self.rendered |= other.rendered

    @property
    def names(self) -> list[str]:
        """Of all its tables, in the order in which they were added."""
        known = self.tables.keys() | self.rendered.keys()
        return [name for name in dict.fromkeys([*self.captions, *self.tables]) if name in known]

    def shown(self, name: str) -> pd.DataFrame:
        """A table as it is printed and drawn."""
        shown = self.presentations.get(name, Presentation()).shown
        return self.tables[name] if shown is None else shown


class Analysis(Configurable):
    """Turns one run's held-out predictions into `Findings`. Write `run(held_out)`.

    Attributes:
        uses_bootstrap: Whether `run` iterates over `held_out.bootstrap`, so that a sweep can
            fit the draws beforehand.
        uses_instrument: Whether it is right for a sample with an instrument, in which
            `sample.treatment` is that instrument. If not, it is passed over with a note.
        question: The section of the report that its tables go to: `size`, `differs`, `who`,
            `tree`, `policy`, `distribution`, `estimator`, `design`, `more` or `illustration`.
        depends_on: `estimator`; or `covariates` if it reads no predictions; or `study` if it does
            not read `sample.x` either. A sweep runs it once for all cells that agree in that.
    """

    uses_bootstrap = False
    uses_instrument = False
    question = "more"
    depends_on = "estimator"

    def run(self, held_out: HeldOut) -> Findings:
        """Where it does not apply, raise `Unsupported` with the reason; the run goes on."""
        raise NotImplementedError

    def predict(self, held_out: HeldOut, x: pd.DataFrame) -> dict[str, np.ndarray]:
        """Further columns for `catebench predict`, such as a rule's choice for the new rows `x`."""
        return {}
