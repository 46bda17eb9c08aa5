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

_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-5, 9),
    "axes.titlesize": 10,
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
        figure.savefig(png := io.BytesIO(), format="png")
    return png.getvalue()


def saved(draw: Drawing, table: pd.DataFrame, synthetic: bool) -> dict[str, bytes]:
    """The files by their suffix."""
    png, pdf = io.BytesIO(), io.BytesIO()
    with drawn(draw, table, synthetic) as figure:
        figure.savefig(png, format="png")
        figure.set_layout_engine("none")  # It is laid out now, which is half of the work.
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return {".png": png.getvalue(), ".pdf": pdf.getvalue()}
