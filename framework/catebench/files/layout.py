"""Where a file keeps its table: the header, and the rows under it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from catebench.data.columns import plain_name

HEADER_WITHIN = 50  # lines


@dataclass(frozen=True)
class Layout:
    names: tuple[str, ...] = ()  # columns known to exist: the line that has them is the header
    separator: str | None = None
    encoding: str | None = None
    sheet: str | None = None


@dataclass(frozen=True, eq=False)
class Table:
    frame: pd.DataFrame
    labels: dict[Any, dict[Any, str]] = field(default_factory=dict)  # value labels, by column
    separator: str | None = None


def count_named(cells: Iterable[Any], layout: Layout) -> int:
    """How many of the known names a row holds. In a wide panel, earn1 stands for earn."""
    found = {plain_name(cell) for cell in cells}
    found |= {re.sub(r"_?\d+$", "", name) for name in found}
    return sum(plain_name(name) in found for name in layout.names)


def header_row(rows: list[list[Any]], layout: Layout) -> int:
    """The last of the rows that hold the most of the known names; titles come before it."""
    scores = [(count_named(row, layout), any(str(cell).strip() for cell in row)) for row in rows]
    best = [index for index, score in enumerate(scores) if score == max(scores)]
    # A title may name the columns too, but a row of data can hold one name only by chance.
    return best[-1] if max(scores)[0] > 1 and rows[best[0]] != rows[best[-1]] else best[0]


def under_header(cells: pd.DataFrame) -> pd.DataFrame:
    """Name the columns by the first row. Empty rows and columns, and repeats of it, are no data."""
    text = cells.astype(str).fillna("").apply(lambda column: column.str.strip())
    names, filled = text.iloc[0], text != ""
    is_data = filled.any(axis=1) & (text != names).any(axis=1)
    # A column without a name is a saved row index, which `all` must not adjust for.
    return cells.loc[is_data, names != ""].set_axis(list(names[names != ""]), axis=1)
