"""A tree as boxes and lines, growing from left to right so that any number of leaves fits."""

import re
import textwrap
from typing import Any

import pandas as pd

from catebench.display.drawing import PALETTE, Axes, Figure, short, with_signs, wrapped
from catebench.display.numbers import fixed, steady_decimals
from catebench.inference.node_effects import UNBALANCED

MAX_LEAVES = 32
_PLAIN = (0.95, 0.95, 0.95)


def draw_tree(figure: Figure, table: pd.DataFrame, outcome: str) -> None:
    from matplotlib import colormaps
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import Normalize

    # The nodes are in breadth-first order, so the first ones are the top of the tree.
    shown = table.head(2 * MAX_LEAVES - 1).set_index("node")
    scale = ScalarMappable(
        Normalize(shown["effect"].min(), shown["effect"].max()), colormaps["cividis"]
    )
    boxes = []
    for (node, row), decimals in zip(shown.iterrows(), steady_decimals(table["se"]), strict=False):
        is_cut = not row["is_leaf"] and node not in set(shown["parent"])
        colour = scale.to_rgba(row["effect"]) if pd.notna(row["effect"]) else _PLAIN
        boxes.append((_label(row, decimals) + " …" * is_cut, colour))
    axes, levels, rows = _draw_boxes(figure, shown["parent"], boxes)
    if len(shown) == 1:
        axes.set_title(wrapped(f"Effect on {outcome}: no split survived pruning"))
    elif shown["effect"].notna().any():
        size: Any = {
            "fraction": 0.15 / rows,
            "aspect": 30,
            "shrink": min(1, 2 / levels),
            "pad": 0.02,
        }
        bar = figure.colorbar(
            scale,
            ax=axes,
            location="bottom",
            label=wrapped(f"Effect on {outcome}"),
            **size,
        )
        bar.ax.locator_params(nbins=4)


def draw_policy_tree(figure: Figure, table: pd.DataFrame) -> None:
    from matplotlib.colors import to_rgb

    actions = sorted(set(table["action"]) - {"", "do not treat"})
    colours = {name: to_rgb(PALETTE[index % 6]) for index, name in enumerate(actions)}
    boxes = []
    for row in table.itertuples():
        lines = [
            _rule(row.rule),
            f"{row.share:.0%} of the population",
        ]
        lines += [f"→ {short(row.action, 24)}"] * row.is_leaf
        boxes.append(("\n".join(lines), colours.get(row.action, _PLAIN)))
    _draw_boxes(figure, table["parent"], boxes)


def _draw_boxes(
    figure: Figure, parent: pd.Series, boxes: list[tuple[str, Any]]
) -> tuple[Axes, int, int]:
    """Each node's text in its colour. It returns the axes, and the tree's levels and leaves."""
    depth, height = _layout(parent)
    levels, rows = max(depth.values()) + 1, max(height.values()) + 1
    figure.set_size_inches(max(2.0 * levels + 0.4, 5), 0.78 * rows + 1.2)
    axes = figure.subplots()
    axes.set(xlim=(-0.5, levels - 0.5), ylim=(rows - 0.5, -0.5))
    axes.axis("off")
    for node, (text, colour) in zip(parent.index, boxes, strict=True):
        x, y = depth[node], height[node]
        if node:
            corner = [x - 1, x - 0.5, x - 0.5, x], [height[parent[node]]] * 2 + [y, y]
            axes.plot(*corner, color="0.5", linewidth=0.8, zorder=1)
        box = {"boxstyle": "round,pad=0.35", "facecolor": colour, "edgecolor": "0.3"}
        ink = "white" if sum(colour[:3]) < 1.55 else "black"
        axes.text(x, y, text, ha="center", va="center", fontsize=8, color=ink, bbox=box)
    return axes, levels, rows


def _label(row: pd.Series, decimals: int) -> str:
    effect = fixed(row["effect"], decimals) or "not estimable"
    error = f" ({fixed(row['se'], decimals)})" if pd.notna(row["se"]) else ""
    rule = _rule(row["rule"])
    share = f"{row['share']:.0%} of all" if pd.notna(row["share"]) else ""
    return f"{rule}\n{effect}{error}\n{share}" + ", unbalanced" * (row["note"] == UNBALANCED)


def _rule(text: str) -> str:
    """A sign stays on the line of its number."""
    joined = re.sub("([≤>]) ", "\\1\N{NO-BREAK SPACE}", with_signs(text))
    return textwrap.fill(short(joined, 54), 27)


def _layout(parent: pd.Series) -> tuple[dict, dict]:
    """Each node's depth, and its height: leaves in turn, and a parent between its children."""
    depth: dict = {0: 0}
    height: dict = {}
    leaves = iter(range(len(parent)))

    def place(node: int) -> float:
        children = list(parent.index[parent == node])
        depth.update(dict.fromkeys(children, depth[node] + 1))
        height[node] = sum(map(place, children)) / 2 if children else next(leaves)
        return height[node]

    place(0)
    return depth, height
