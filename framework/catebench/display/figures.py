"""One style for all figures, saved as PNG and PDF."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from catebench.contracts.analysis import Drawing
from catebench.display.drawing import PALETTE
from catebench.display.fonts import add_fallback_fonts
from catebench.display.lean_font import use_lean_font

_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-5, 9),
    "axes.titlesize": 10,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "font.size": 9,
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "savefig.dpi": 150,
    # A label such as "earnings in $" is text, not mathematics.
    "text.parse_math": False,
    "text.usetex": False,
}


class _Figure(Figure):
    """It shows itself in a notebook, also where pyplot has not been loaded."""

    def _repr_png_(self) -> bytes:
        self.savefig(png := io.BytesIO(), format="png", dpi=110)
        return png.getvalue()


@contextmanager
def drawn(draw: Drawing, table: pd.DataFrame, synthetic: bool) -> Iterator[Figure]:
    with mpl.rc_context(_STYLE), warnings.catch_warnings(action="ignore", category=UserWarning):
        figure = _Figure(figsize=(6.4, 4), layout="constrained")
        draw(figure, table)
        if synthetic:
            figure.suptitle("Synthetic outcomes", x=0.99, ha="right", fontsize=7, color="0.4")
        add_fallback_fonts(figure)
        yield figure


def as_png(draw: Drawing, table: pd.DataFrame, synthetic: bool) -> bytes:
    with drawn(draw, table, synthetic) as figure:
        return _png(figure)


def saved(draw: Drawing, table: pd.DataFrame, synthetic: bool) -> dict[str, bytes]:
    """The files by their suffix."""
    with drawn(draw, table, synthetic) as figure:
        png = _png(figure)
        use_lean_font(figure)
        figure.savefig(pdf := io.BytesIO(), format="pdf", metadata={"CreationDate": None})
    return {".png": png, ".pdf": pdf.getvalue()}


def _png(figure: Figure) -> bytes:
    """The layout is fixed first. A figure that has an engine is drawn twice for every file."""
    figure.set_dpi(mpl.rcParams["savefig.dpi"])
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    figure.set_layout_engine(None)
    figure.savefig(png := io.BytesIO(), format="png")
    return png.getvalue()
