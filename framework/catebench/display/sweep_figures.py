"""The figures that compare the cells of a sweep."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from catebench.display.drawing import BLUE, GREY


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
    for index, row in enumerate(table.itertuples()):
        seconds, marker = max(row.seconds, 1e-3), "osD^vP"[index // 7 % 6]
        axes.plot(seconds, row.error, marker, markersize=7, label=row.name)
    axes.set(
        xscale="log", xlabel="Processor seconds per fit, without shared nuisances", ylabel=label
    )
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    figure.legend(loc="outside right center", fontsize=7)


def draw_grid(figure: Figure, table: pd.DataFrame) -> None:
    """Each cell's error as a multiple of the best in its row."""
    figure.set_size_inches(3 + 0.7 * table.shape[1], 1.8 + 0.32 * len(table))
    axes, values = figure.subplots(), table.to_numpy(float)
    shade = np.log10(np.clip(values, 1, 100))
    axes.imshow(shade, cmap="cividis_r", vmin=0, vmax=1.5, aspect="auto")
    for (row, column), value in np.ndenumerate(values):
        colour = "white" if shade[row, column] > 0.7 else "black"
        text = "" if np.isnan(value) else f"{value:.2f}" if value < 10 else f"{value:.0f}"
        axes.text(column, row, text, ha="center", va="center", color=colour)
    axes.set_xticks(range(table.shape[1]), table.columns, rotation=35, ha="right")
    axes.set_yticks(range(len(table)), table.index)
    axes.set_title("cate_mse as a multiple of the best in the row")
