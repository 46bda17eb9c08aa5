"""Each format through its library. Text stays text here; `cleaning` gives it a type."""

import csv
import io
import re
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from catebench import InputError
from catebench.columns import plain_name
from catebench.errors import unknown
from catebench.validation import MAX_CELLS, MAX_ROWS, check_size

MAX_TEXT_BYTES = 2 * 10**9
_HEADER_WITHIN = 50  # lines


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


def read_table(path: Path, layout: Layout) -> Table:
    if not path.is_file():
        nearby = [other.name for other in path.parent.glob("*.*")]
        hint = str(unknown("file", path.name, nearby)).partition("'. ")[2] if nearby else ""
        raise InputError(f"There is no file '{path}' (data.path). {hint}".strip())
    try:
        table = _READERS.get(path.suffix.lower(), _text)(path, layout)
    except InputError:
        raise
    except Exception as error:  # Each library has errors of its own for a damaged file.
        raise InputError(f"Cannot read '{path}': {str(error).strip()}") from error
    frame = table.frame.rename(columns=lambda name: str(name).strip())
    return Table(frame.reset_index(drop=True), table.labels, table.separator)


def _text(path: Path, layout: Layout) -> Table:
    import charset_normalizer

    with pa.input_stream(str(path), compression="detect") as stream:
        raw = b"".join(islice(iter(lambda: stream.read(10**7), b""), MAX_TEXT_BYTES // 10**7 + 1))
    if len(raw) > MAX_TEXT_BYTES:
        raise InputError(f"'{path}' holds over 2 GB of text. Save the needed columns as Parquet.")
    encodings = [layout.encoding] if layout.encoding else ["utf_8", "cp1252", "utf_16"]
    decoded = charset_normalizer.from_bytes(raw, cp_isolation=encodings, threshold=1.0).best()
    if decoded is None:
        raise InputError(f"'{path}' is not text in {' or '.join(encodings)}. Set data.encoding.")

    text = io.StringIO(str(decoded), newline=None)
    lines = list(islice(text, _HEADER_WITHIN))
    if not "".join(lines).strip():
        raise InputError(f"'{path}' is empty.")
    first = _header_row([_fields(line, layout)[1] for line in lines], layout)
    separator, names = _fields(lines[first], layout)
    body = "".join(lines[first:]) + text.read()
    check_size(body.count("\n") - 1, 1)
    if separator == " ":
        cells = pd.read_csv(io.StringIO(body), sep=r"\s+", header=None, dtype=str, na_filter=False)
        if (cells.iloc[:, -1] == "").any():
            raise InputError(f"Some lines of '{path}' lack a value. Write missing ones as NA.")
    else:
        cells = _delimited(body, separator, len(names), path)
    return Table(_under_header(cells), separator=separator)


def _fields(line: str, layout: Layout) -> tuple[str, list[str]]:
    """A line's separator and fields, were it the header."""
    separators = [layout.separator.replace(r"\t", "\t")] if layout.separator else list(",;\t| ")
    splits = []
    for separator in separators:
        stripped = line.strip() if separator == " " else line.rstrip("\n")
        reader = csv.reader([stripped], delimiter=separator, skipinitialspace=True)
        splits.append((separator, next(reader, [])))
    return max(splits, key=lambda split: (_named(split[1], layout), len(split[1]) > 1))


def _named(cells: Iterable[Any], layout: Layout) -> int:
    """How many of the known names a row holds. In a wide panel, earn1 stands for earn."""
    found = {plain_name(cell) for cell in cells}
    found |= {re.sub(r"_?\d+$", "", name) for name in found}
    return sum(plain_name(name) in found for name in layout.names)


def _header_row(rows: list[list[Any]], layout: Layout) -> int:
    """The last of the rows that hold the most of the known names; titles come before it."""
    scores = [(_named(row, layout), any(str(cell).strip() for cell in row)) for row in rows]
    best = [index for index, score in enumerate(scores) if score == max(scores)]
    # A title may name the columns too, but a row of data can hold one name only by chance.
    return best[-1] if max(scores)[0] > 1 and rows[best[0]] != rows[best[-1]] else best[0]


def _delimited(body: str, separator: str, width: int, path: Path) -> pd.DataFrame:
    def on_ragged(row: Any) -> str:
        return "skip" if row.actual_columns == 1 or not row.text.strip(separator + " ") else "error"

    names = [str(index) for index in range(width)]
    if f'{separator} "' in body:  # Arrow reads a quote after a space as text.
        body = re.sub(f'(?<={re.escape(separator)}) +(?=")', "", body)
    try:
        return pyarrow.csv.read_csv(
            io.BytesIO(body.encode()),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, invalid_row_handler=on_ragged
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        ).to_pandas()
    except pa.ArrowInvalid as error:
        cure = "Every row needs as many fields as the header; quote values that hold the separator."
        raise InputError(f"Cannot read '{path}': {str(error)[:200]}. {cure}") from error


def _under_header(cells: pd.DataFrame) -> pd.DataFrame:
    """Name the columns by the first row. Empty rows and columns, and repeats of it, are no data."""
    text = cells.astype(str).fillna("").apply(lambda column: column.str.strip())
    names, filled = text.iloc[0], text != ""
    is_data = filled.any(axis=1) & (text != names).any(axis=1)
    # A column without a name is a saved row index, which `all` must not adjust for.
    return cells.loc[is_data, names != ""].set_axis(list(names[names != ""]), axis=1)


def _excel(path: Path, layout: Layout) -> Table:
    options: dict[str, Any] = {"header": None, "dtype": object, "keep_default_na": False}
    sheets = pd.read_excel(path, None, engine="calamine", **options)
    tops = {name: sheet.head(_HEADER_WITHIN).to_numpy().tolist() for name, sheet in sheets.items()}
    scores = {name: max(_named(row, layout) for row in top) for name, top in tops.items() if top}
    name = _choose(sheets, [n for n, s in scores.items() if s == max(scores.values())], layout)
    return Table(
        _under_header(sheets[name].iloc[_header_row(tops[name], layout) :]).infer_objects()
    )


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
