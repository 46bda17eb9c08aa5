"""The figures that compare the cells of a sweep."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from catebench.contracts.presentation import Presentation
from catebench.core.paths import natural_order
from catebench.display.contest import BEHIND
from catebench.display.drawing import BLUE, GREY, PALETTE, short, wrapped, zero_line

MAX_PANELS = 36
_MARKERS = "osD^vPX"


def draw_leaderboard(figure: Figure, table: pd.DataFrame, label: str) -> None:
    figure.set_size_inches(6.4, 1.2 + 0.24 * len(table))
    axes = figure.subplots()
    is_behind = table["standing"] == BEHIND
    for rows, colour, words in [(~is_behind, BLUE, "Best or tied"), (is_behind, GREY, "Behind")]:
        if len(part := table[rows]):
            axes.hlines(part.index, part["lower"], part["upper"], color=colour)
            axes.plot(part["error"], part.index, "o", color=colour, label=words)
    if table["lower"].notna().any():
        axes.plot([], color="0.3", label="95% interval")
    axes.axvline(0, color="0.2", linewidth=0.6)
    axes.set(yticks=table.index, yticklabels=list(map(short, table["name"])), xlabel=wrapped(label))
    axes.set_ylim(len(table) - 0.5, -0.5)
    axes.locator_params(axis="x", nbins=5)
    axes.grid(axis="y", color="0.93")
    figure.legend(loc="outside lower center", ncols=3)


def draw_panels(figure: Figure, table: pd.DataFrame, how: Presentation, outcome: str) -> None:
    parts = list(table.groupby("name", sort=False))
    columns = min(len(parts), 2 if len(parts) == 4 else 3)
    rows = -(-len(parts) // columns)
    figure.set_size_inches(8, 0.9 + 2.1 * rows)
    panels = figure.subplots(rows, columns, sharey=True, squeeze=False)
    for axes, (name, part) in zip(panels.flat, parts, strict=False):
        along, ends = part[how.along], part.reindex(columns=["lower", "upper"]).to_numpy(float).T
        if pd.api.types.is_numeric_dtype(along):  # Each value ends a step.
            x, last = [0, *along], [0, *range(len(part))]
            mark = axes.fill_between(x, *ends[:, last], step="pre", color=BLUE, alpha=0.2, lw=0)
            (line,) = axes.step(x, part["estimate"].to_numpy()[last], color=BLUE)
        else:
            mark = axes.vlines(range(len(part)), *ends, color=BLUE)
            (line,) = axes.plot(part["estimate"].to_numpy(), "o", color=BLUE)
            axes.set_xticks(range(len(part)), [wrapped(text, 7) for text in along], fontsize=7)
            axes.set_xlim(-0.5, len(part) - 0.5)
        zero_line(axes)
        axes.set_title(wrapped(short(name, 70), 32), fontsize=9)
    for axes in panels.flat[len(parts) :]:
        axes.remove()
    figure.supxlabel(wrapped(how.axis, 100), fontsize=9)
    figure.supylabel(wrapped(f"Effect on {outcome}", 5 + 25 * rows), fontsize=9)
    words = ["Estimate", f"{how.level:.0%} interval"]
    figure.legend([line, mark], words, loc="outside upper left", ncols=2)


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
