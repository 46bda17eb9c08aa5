"""Tables as CSV, Markdown and LaTeX. A user's names and labels stay text in all three."""

import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from catebench.results.csv_text import as_csv

MAX_PAPER_ROWS = 150
_RESERVED = {"cate", "config", "metrics", "run", "losses"}
_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}


def file_names(names: Iterable[str]) -> dict[str, str]:
    """Distinct names that are safe on any file system."""
    safe: dict[str, str] = {}
    for name in names:
        stem = candidate = re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")[:60] or "table"
        while candidate in _RESERVED or candidate in safe.values():
            candidate = f"{stem}_{len(safe)}" if candidate == stem else f"{candidate}_"
        safe[name] = candidate
    return safe


def table_files(
    name: str, table: pd.DataFrame, caption: str, paper: str = "paper/"
) -> dict[str, bytes]:
    """As CSV and, if it is short enough, as Markdown and LaTeX under the prefix `paper`."""
    texts = {f"{name}.csv": as_csv(table)}
    if len(table) <= MAX_PAPER_ROWS:
        texts[f"{paper}{name}.md"] = as_markdown(table, caption)
        texts[f"{paper}{name}.tex"] = as_latex(table, caption)
    return {path: text.encode() for path, text in texts.items()}


def cell_text(cell: Any) -> str:
    """Numbers to about four digits, and nothing for what is missing."""
    if isinstance(cell, bool | np.bool_):
        return "yes" if cell else "no"
    if isinstance(cell, float | np.floating) and np.isfinite(cell):
        number = float(cell) + 0.0  # Adding zero drops the sign of -0.0.
        return f"{number:,.0f}" if 1000 <= abs(number) < 1e12 else f"{number:.4g}"
    return "" if np.ndim(cell) == 0 and pd.isna(cell) else " ".join(str(cell).split())


def as_markdown(table: pd.DataFrame, caption: str, bold: np.ndarray | None = None) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|$&~#!]", r"\\\g<0>", text)

    header, *body = _rows(table, escaped, bold, "**{}**")
    rule = ["---:" if side == "r" else "---" for side in _sides(table)]
    lines = ["| " + " | ".join(row) + " |" for row in (header, rule, *body)]
    return "\n".join([escaped(cell_text(caption)), "", *lines, ""])


def as_latex(table: pd.DataFrame, caption: str, bold: np.ndarray | None = None) -> str:
    def escaped(text: str) -> str:
        return "".join(_LATEX.get(character, character) for character in text)

    header, *body = (
        " & ".join(row) + r" \\" for row in _rows(table, escaped, bold, r"\textbf{{{}}}")
    )
    lines = [
        r"% Needs \usepackage{booktabs}",
        r"\begin{table}\centering\small",
        rf"\caption{{{escaped(cell_text(caption))}}}",
        rf"\begin{{tabular}}{{{''.join(_sides(table))}}}",
        *[r"\toprule", header, r"\midrule", *body, r"\bottomrule"],
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join([*lines, ""])


def _rows(
    table: pd.DataFrame, escaped: Callable[[str], str], bold: np.ndarray | None, markup: str
) -> list[list[str]]:
    """With a mask of `bold` cells, the columns are estimators, whose names stay as they are."""
    names = [cell_text(name).replace("_", " " if bold is None else "_") for name in table.columns]
    body = [[escaped(cell_text(cell)) for cell in row] for row in table.itertuples(index=False)]
    for row, column in () if bold is None else np.argwhere(bold):
        body[row][column] = markup.format(body[row][column])
    return [list(map(escaped, names)), *body]


def _sides(table: pd.DataFrame) -> list[str]:
    return ["r" if pd.api.types.is_numeric_dtype(kind) else "l" for kind in table.dtypes]
