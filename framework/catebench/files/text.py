"""Delimited text."""

import csv
import io
import re
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from catebench import InputError
from catebench.data.validation import check_size
from catebench.files.layout import (
    HEADER_WITHIN,
    Layout,
    Table,
    count_named,
    header_row,
    under_header,
)

MAX_TEXT_BYTES = 2 * 10**9


def read_text(path: Path, layout: Layout) -> Table:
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
    lines = list(islice(text, HEADER_WITHIN))
    if not "".join(lines).strip():
        raise InputError(f"'{path}' is empty.")
    first = header_row([_fields(line, layout)[1] for line in lines], layout)
    separator, names = _fields(lines[first], layout)
    body = "".join(lines[first:]) + text.read()
    check_size(body.count("\n") - 1, 1)
    if separator == " ":
        cells = pd.read_csv(io.StringIO(body), sep=r"\s+", header=None, dtype=str, na_filter=False)
        if (cells.iloc[:, -1] == "").any():
            raise InputError(f"Some lines of '{path}' lack a value. Write missing ones as NA.")
    else:
        cells = _delimited(body, separator, len(names), path)
    return Table(under_header(cells), separator=separator)


def _fields(line: str, layout: Layout) -> tuple[str, list[str]]:
    """A line's separator and fields, were it the header."""
    separators = [layout.separator.replace(r"\t", "\t")] if layout.separator else list(",;\t| ")
    splits = []
    for separator in separators:
        stripped = line.strip() if separator == " " else line.rstrip("\n")
        reader = csv.reader([stripped], delimiter=separator, skipinitialspace=True)
        splits.append((separator, next(reader, [])))
    return max(splits, key=lambda split: (count_named(split[1], layout), len(split[1]) > 1))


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
