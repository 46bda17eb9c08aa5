"""One style for all figures, saved as PNG and PDF."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from catebench.contracts.analysis import Drawing
from catebench.display.drawing import PALETTE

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


@contextmanager
def drawn(draw: Drawing, table: pd.DataFrame, synthetic: bool) -> Iterator[Figure]:
    with mpl.rc_context(_STYLE), warnings.catch_warnings(action="ignore", category=UserWarning):
        figure = Figure(figsize=(6.4, 4), layout="constrained")
        draw(figure, table)
        if synthetic:
            figure.suptitle("Synthetic outcomes", x=0.99, ha="right", fontsize=7, color="0.4")
        yield figure


def save_figure(stem: Path, draw: Drawing, table: pd.DataFrame, synthetic: bool) -> None:
    with drawn(draw, table, synthetic) as figure:
        figure.savefig(stem.with_suffix(".png"))
        figure.set_layout_engine("none")  # It is laid out now, which is half of the work.
        figure.savefig(stem.with_suffix(".pdf"), metadata={"CreationDate": None})
