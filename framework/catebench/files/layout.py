"""Where a file keeps its table: the sheet, the header, and the rows under it."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from statistics import mode
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catebench.core.errors import InputError, unknown
from catebench.data.columns import plain_name

HEADER_WITHIN = 50  # lines


@dataclass(frozen=True)
class Layout:
    names: tuple[str, ...] = ()  # columns known to exist: the line that has them is the header
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None


def choose_sheet(sheets: Collection[str], candidates: list[str], layout: Layout) -> str:
    if layout.sheet is not None:
        if str(layout.sheet) not in sheets:
            raise unknown("data.sheet", layout.sheet, sheets)
        return str(layout.sheet)
    if not candidates:
        raise InputError("The file holds no table of data.")
    if len(candidates) > 1:
        raise InputError(
            f"The file holds several tables ({', '.join(candidates)}). Set data.sheet."
        )
    return candidates[0]


def count_named(cells: Iterable[Any], layout: Layout) -> int:
    """How many of the known names a row holds. In a wide panel, earn1 stands for earn."""
    found = set(map(plain_name, set(cells)))
    found |= {re.sub(r"_?\d+$", "", name) for name in found if name[:1].isalpha()}
    return sum(plain_name(name) in found for name in layout.names)


def header_row(rows: list[list[Any]], layout: Layout) -> int:
    """The last of the rows that hold the most of the known names; titles come before it."""
    scores = [count_named(row, layout) for row in rows]
    if not max(scores):
        return _first_full_row(rows)
    best = [index for index, score in enumerate(scores) if score == max(scores)]
    # A title may name the columns too, but a row of data can hold one name only by chance.
    return best[-1] if max(scores) > 1 and rows[best[0]] != rows[best[-1]] else best[0]


def _first_full_row(rows: list[list[Any]]) -> int:
    width = mode([len(row) for row in rows if len(row) > 1] or [1])
    filled = [sum(bool(str(cell).strip()) for cell in row) * (len(row) == width) for row in rows]
    return next((index for index, count in enumerate(filled) if count > max(filled) / 2), 0)


def named_columns(header: list[str]) -> list[str]:
    """A column without a name is a saved row index, which `all` must not adjust for."""
    return [name for name in header if name]


def data_rows(columns: Iterable[pa.Array], header: list[str], count: int) -> np.ndarray:
    """Which rows of text are data: neither empty nor a repeat of the header."""
    doubtful = np.arange(count)
    is_empty = is_header = np.ones(count, dtype=bool)
    for column, name in zip(columns, header, strict=True):
        cells = pc.utf8_trim_whitespace(column.take(doubtful).fill_null(""))
        is_empty = is_empty & np.asarray(pc.equal(cells, ""))
        is_header = is_header & np.asarray(pc.equal(cells, name))
        still = is_empty | is_header
        doubtful, is_empty, is_header = doubtful[still], is_empty[still], is_header[still]
        if not len(doubtful):
            break
    is_data = np.ones(count, dtype=bool)
    is_data[doubtful] = False
    return is_data
