"""Each format through its library. Text stays text here; `cleaning` gives it a type."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.csv
import pyarrow.parquet

from catebench import InputError
from catebench.core.errors import unknown
from catebench.data.validation import MAX_CELLS, MAX_ROWS
from catebench.files.layout import (
    HEADER_WITHIN,
    Layout,
    Table,
    count_named,
    header_row,
    under_header,
)
from catebench.files.text import read_text


def read_table(path: Path, layout: Layout) -> Table:
    if not path.is_file():
        nearby = [other.name for other in path.parent.glob("*.*")]
        hint = str(unknown("file", path.name, nearby)).partition("'. ")[2] if nearby else ""
        raise InputError(f"There is no file '{path}' (data.path). {hint}".strip())
    try:
        table = _READERS.get(path.suffix.lower(), read_text)(path, layout)
    except InputError:
        raise
    except Exception as error:  # Each library has errors of its own for a damaged file.
        raise InputError(f"Cannot read '{path}': {str(error).strip()}") from error
    frame = table.frame.rename(columns=lambda name: str(name).strip())
    return Table(frame.reset_index(drop=True), table.labels, table.separator)


def _excel(path: Path, layout: Layout) -> Table:
    options: dict[str, Any] = {"header": None, "dtype": object, "keep_default_na": False}
    sheets = pd.read_excel(path, None, engine="calamine", **options)
    tops = {name: sheet.head(HEADER_WITHIN).to_numpy().tolist() for name, sheet in sheets.items()}
    scores = {
        name: max(count_named(row, layout) for row in top) for name, top in tops.items() if top
    }
    name = _choose(sheets, [n for n, s in scores.items() if s == max(scores.values())], layout)
    return Table(under_header(sheets[name].iloc[header_row(tops[name], layout) :]).infer_objects())


def _r_data(path: Path, layout: Layout) -> Table:
    import rdata

    with warnings.catch_warnings(action="ignore"):  # It warns of each R class that it passes over.
        content = rdata.read_rda(path, default_encoding=layout.encoding or "utf-8")
    objects = content if isinstance(content, dict) else {"": content}
    frames = {name: value for name, value in objects.items() if isinstance(value, pd.DataFrame)}
    return Table(frames[_choose(frames, list(frames), layout)])


def _choose(tables: dict[Any, Any], candidates: list[Any], layout: Layout) -> Any:
    if layout.sheet is not None:
        if str(layout.sheet) not in tables:
            raise unknown("data.sheet", layout.sheet, tables)
        return str(layout.sheet)
    if len(candidates) != 1:
        held = ", ".join(map(str, candidates)) or "none"
        raise InputError(f"The file must hold one table of data ({held}). Set data.sheet.")
    return candidates[0]


def _parquet(path: Path, layout: Layout) -> Table:
    described = pyarrow.parquet.read_metadata(path)
    _check_file_size(described.num_rows, described.num_columns)
    frame = pd.read_parquet(path)
    return Table(frame.reset_index() if any(frame.index.names) else frame)


def _statistical(function: str) -> Callable[[Path, Layout], Table]:
    def read(path: Path, layout: Layout) -> Table:
        import pyreadstat

        reader = getattr(pyreadstat, function)
        options = {"encoding": layout.encoding} if layout.encoding else {}
        described = reader(str(path), metadataonly=True, **options)[1]
        _check_file_size(described.number_rows or 0, described.number_columns)
        frame, described = reader(str(path), **options)
        return Table(frame, described.variable_value_labels)

    return read


def _check_file_size(rows: int, columns: int) -> None:
    if rows > MAX_ROWS or rows * columns > MAX_CELLS:
        raise InputError(
            f"The file has {rows:,} rows and {columns:,} columns; the limits are {MAX_ROWS:,} rows "
            f"and {MAX_CELLS:,} cells. Save the part that you need."
        )


_READERS: dict[str, Callable[[Path, Layout], Table]] = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], _excel),
    **dict.fromkeys([".rda", ".rdata", ".rds"], _r_data),
    **dict.fromkeys([".parquet", ".pq"], _parquet),
    **dict.fromkeys([".sav", ".zsav"], _statistical("read_sav")),
    ".dta": _statistical("read_dta"),
    ".sas7bdat": _statistical("read_sas7bdat"),
    ".xpt": _statistical("read_xport"),
}
