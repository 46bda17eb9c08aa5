"""Colours and the few kinds of chart that the analyses share. Nothing here computes."""

import textwrap
from typing import TYPE_CHECKING, Any

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
else:  # Planning a sweep imports the analyses, and should not wait for matplotlib.
    Axes = Figure = Any

# Okabe and Ito's palette, which stays distinct for colour-blind readers.
PALETTE = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
BLUE, ORANGE = PALETTE[:2]
GREY = "#8A8F96"


def short(text: object, width: int = 45) -> str:
    text = str(text)
    return text if len(text) <= width else text[: width - 1] + "…"


def with_signs(text: str) -> str:
    return text.replace("<=", "≤").replace(">=", "≥")


def wrapped(text: str, width: int = 55) -> str:
    return textwrap.fill(text, width)


def zero_line(axes: Axes) -> None:
    axes.axhline(0, color="0.2", linewidth=0.6)


def band(figure: Figure, table: pd.DataFrame, x: str, xlabel: str, ylabel: str, words: str) -> Axes:
    """The column `estimate` against `x`, between `lower` and `upper` where the table has them."""
    axes = figure.subplots()
    if "lower" in table and table["lower"].notna().any():
        options = {"color": BLUE, "alpha": 0.2, "linewidth": 0, "label": words}
        axes.fill_between(table[x], table["lower"], table["upper"], **options)  # type: ignore[arg-type]
    axes.plot(table[x], table["estimate"], color=BLUE, label="Estimate")
    zero_line(axes)
    axes.set(xlabel=xlabel, ylabel=wrapped(ylabel))
    return axes


def draw_band(figure: Figure, table: pd.DataFrame, **labels: str) -> None:
    band(figure, table, **labels).legend()


def draw_intervals(
    figure: Figure,
    table: pd.DataFrame,
    names: list[str],
    xlabel: str,
    level: float,
    joint: str = ": ",
) -> None:
    figure.set_size_inches(6.4, 1.4 + 0.25 * len(table))
    intervals(axes := figure.subplots(), table, names, joint)
    axes.set_xlabel(wrapped(xlabel))
    key(figure, level)


def key(figure: Figure, level: float) -> None:
    """What the marks of `intervals` mean."""
    axes = figure.axes[0]
    marks = [*axes.plot([], "o", color=BLUE), *axes.plot([], color=BLUE)]
    figure.legend(marks, ["Estimate", f"{level:.0%} interval"], loc="outside lower center", ncols=2)


def intervals(axes: Axes, table: pd.DataFrame, names: list[str], joint: str = ": ") -> None:
    """A row per estimate, with its interval; the columns `names` label the rows."""
    rows = range(len(table))
    axes.hlines(rows, table["lower"], table["upper"], color=BLUE)
    axes.plot(table["estimate"], rows, "o", color=BLUE)
    for row, is_missing in zip(rows, table["estimate"].isna(), strict=True):
        if is_missing:
            where = axes.get_yaxis_transform()
            axes.text(0.02, row, "not estimable", transform=where, va="center", color=GREY)
    axes.axvline(0, color="0.2", linewidth=0.6)
    labels = [short(with_signs(joint.join(map(str, row))), 55) for row in table[names].to_numpy()]
    axes.set_yticks(rows, labels)
    axes.set_ylim(len(table) - 0.5, -0.5)


def draw_histograms(figure: Figure, table: pd.DataFrame, xlabel: str) -> None:
    """Each column after `from` and `to` holds the shares of one group."""
    axes, edges = figure.subplots(), [*table["from"], *table["to"].tail(1)]
    groups = [name for name in table.columns[2:] if table[name].notna().any()]
    for name, style in zip(groups, ["-", "--", ":"], strict=False):
        label = name.replace("_", " ").capitalize()
        outline = axes.stairs(table[name], edges, linestyle=style, linewidth=1.4, label=label)
        axes.stairs(table[name], edges, fill=True, alpha=0.2, color=outline.get_edgecolor())
    axes.set(xlabel=wrapped(xlabel, 80), ylabel="Share")
    if len(groups) > 1:
        axes.legend()
