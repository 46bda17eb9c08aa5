"""The figures that compare the cells of a sweep."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from catebench.core.paths import natural_order
from catebench.display.drawing import BLUE, GREY, PALETTE, wrapped

MAX_PANELS = 36
_MARKERS = "osD^vPX"


def draw_leaderboard(figure: Figure, table: pd.DataFrame, label: str) -> None:
    figure.set_size_inches(6.4, 1.2 + 0.24 * len(table))
    axes = figure.subplots()
    for leads, colour, words in [(True, BLUE, "best, or tied with it"), (False, GREY, "behind")]:
        if len(part := table[table["leads"] == leads]):
            bars = part["margin"].fillna(0)
            axes.errorbar(part["error"], part.index, xerr=bars, fmt="o", color=colour, label=words)
    axes.axvline(0, color="0.2", linewidth=0.6)
    axes.set(yticks=table.index, yticklabels=table["name"], xlabel=label)
    axes.set_ylim(len(table) - 0.5, -0.5)
    axes.locator_params(axis="x", nbins=5)
    axes.grid(axis="y", color="0.93")
    figure.legend(loc="outside lower center", ncols=2)


def draw_error_against_time(figure: Figure, table: pd.DataFrame, label: str) -> None:
    axes = figure.subplots()
    for index, row in enumerate(
        sorted(table.itertuples(), key=lambda r: natural_order(r.estimator))
    ):
        seconds, marker = max(row.seconds, 1e-3), _marker(index)
        axes.plot(seconds, row.error, marker, markersize=7, label=row.estimator)
    axes.set(xlabel="Processor seconds per fit, without shared nuisances", ylabel=label)
    _logarithmic(axes, axes.xaxis)
    if 0 < 10 * table["error"].min() <= table["error"].max():
        _logarithmic(axes, axes.yaxis)
    figure.legend(loc="outside right center", fontsize=7)


def draw_curves(figure: Figure, table: pd.DataFrame, key: str, labels: dict[str, str]) -> None:
    """A panel per design, and a line per estimator along `value`."""
    designs = sorted(table["design"].unique(), key=natural_order)[:MAX_PANELS]
    names = sorted(table["estimator"].unique(), key=natural_order)
    columns = min(len(designs), 2 if len(designs) == 4 else 3)
    rows = -(-len(designs) // columns)
    figure.set_size_inches(max(6.4, 2.9 * columns), 1 + 2.6 * rows + 0.2 * -(-len(names) // 3))
    handles: dict[str, Any] = {}
    for place, design in enumerate(designs, start=1):
        axes, panel = figure.add_subplot(rows, columns, place), table[table["design"] == design]
        for name, line in panel.sort_values("value").groupby("estimator"):
            number = names.index(name)
            colour, marker = PALETTE[number % 7], _marker(number)
            if line["value"].isna().all():
                handles[name] = axes.axhline(line["error"].iloc[0], color=colour, linestyle="--")
            else:
                points = line["value"], line["error"], line["se"].fillna(0)
                handles[name] = axes.errorbar(*points, color=colour, marker=marker, markersize=4)
        values = np.unique(panel["value"].dropna())
        for axis, shown in [(axes.xaxis, values), (axes.yaxis, panel["error"])]:
            if 0 < 4 * shown.min() <= shown.max():
                _logarithmic(axes, axis)
        if len(values) <= 6:
            axes.set_xticks(values)
        axes.set(title=wrapped(design, 36), xlabel=key)
        if place % columns == 1 % columns or table["criterion"].nunique() > 1:
            axes.set_ylabel(wrapped(labels[panel["criterion"].iloc[0]], 30))
    figure.legend(
        [handles[name] for name in sorted(handles)],
        sorted(handles),
        loc="outside lower center",
        ncols=3,
    )


def _marker(number: int) -> str:
    """It shifts against the seven colours, so that no pair of them comes again soon."""
    return _MARKERS[(number + number // 7) % 7]


def _logarithmic(axes: Axes, axis: Axis) -> None:
    """With plain numbers at its ticks."""
    axes.set(**{"xscale" if axis is axes.xaxis else "yscale": "log"})
    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,)))
    axis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:,.0f}" if x >= 1000 else f"{x:g}"))
    axis.set_minor_formatter(NullFormatter())
