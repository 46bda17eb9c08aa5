"""Stata, SPSS and SAS."""

import codecs
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from catebench.files.encoding import decoded
from catebench.files.formats.clocks import DAY, from_count
from catebench.files.formats.stata import BYTES, stata_parts
from catebench.files.layout import Layout
from catebench.files.source import SMALL_BYTES, SMALL_CELLS, Source, Table, check_table_size

# The display formats of dates and durations, with their unit in seconds and their origin.
# pyreadstat knows fewer of them, and fails on the year 10,000 and on durations of over a day.
_STATA = [
    (r"%-?t[cC]([HhMmSsAaPp:._]+)", 0.001, None),
    (r"%-?t[cC].*", 0.001, "1960-01-01"),
    (r"%-?t?d.*", DAY, "1960-01-01"),
]
_SPSS = [
    (r"([AEJS]?DATE|DATETIME|YMDHMS|QYR|MOYR|WKYR)[\d.]*", 1, "1582-10-14"),
    (r"[DM]?TIME[\d.]*", 1, None),
]
_SAS = [
    (r"(DATETIME|DATEAMPM|MDYAMPM|NLDATM|DT[A-Z]+|(E|B|IS)8601D[NTXZ])[\d.]*", 1, "1960-01-01"),
    (r"(TIME|TIMEAMPM|TOD|HHMM|MMSS|HOUR|(E|B|IS)8601T[MZ])[\d.]*", 1, None),
    (
        r"(DATE|NLDATE|(WEEK|WORD)DAT[EX]|(DDMM|MMDD|MM)YY[A-Z]?|YY(MMDD|MM|Q)[A-Z]?|MONYY|YYMON"
        r"|JULIAN|(E|B|IS)8601DA)[\d.]*",
        DAY,
        "1960-01-01",
    ),
]
FORMATS: dict[str, tuple[str, list[Any]]] = {
    ".dta": ("read_dta", _STATA),
    ".sav": ("read_sav", _SPSS),
    ".zsav": ("read_sav", _SPSS),
    ".sas7bdat": ("read_sas7bdat", _SAS),
    ".xpt": ("read_xport", _SAS),
}
PART_ROWS = 100_000


def open_statistical(path: Path, layout: Layout) -> Source:
    import pyreadstat

    function, clocks = FORMATS[path.suffix.lower()]
    # These two record no encoding, so their text is fetched as bytes and decoded here.
    is_raw = function in ("read_dta", "read_xport")
    options = {"encoding": BYTES if is_raw else layout.encoding, "output_format": "dict"}

    def load(**more: Any) -> tuple[dict[str, list[Any]], Any]:
        reader = getattr(pyreadstat, function)
        return reader(str(path), disable_datetime_conversion=True, **options, **more)

    def text_of(values: Iterable[Any]) -> dict[Any, str]:
        return _redecoded(values, layout.encoding) if is_raw else {}

    described = load(metadataonly=True)[1]
    renamed = text_of(described.column_names)
    names = [renamed.get(name, name).strip() for name in described.column_names]
    stored = dict(zip(names, described.column_names, strict=True))
    rows = described.number_rows or 0

    def parts_of(columns: list[str]) -> Iterator[Any]:
        if function == "read_dta":
            return stata_parts(path, columns, rows)
        # In parts, as pyreadstat makes an object of each value.
        step = max(PART_ROWS, rows // 8 + 1) if rows else 0
        starts = range(0, rows, step) if rows else [0]
        return (load(usecols=columns, row_offset=start, row_limit=step)[0] for start in starts)

    def read(wanted: list[str], as_written: Collection[str]) -> Table:
        check_table_size(rows, len(wanted))
        kinds = described.readstat_variable_types
        types = {stored[n]: str if kinds[stored[n]] == "string" else float for n in wanted}
        parts = [
            {name: pd.Series(found[name], dtype=kind, name=name) for name, kind in types.items()}
            for found in parts_of(list(types))
        ]
        table = Table({})
        for name in wanted:
            column = pd.concat([part.pop(stored[name]) for part in parts], ignore_index=True)
            labels = described.variable_value_labels.get(stored[name], {})
            if types[stored[name]] is str:
                if changed := text_of(column.dropna().unique()):
                    column = column.map(changed).fillna(column)
            else:
                display = described.original_variable_types[stored[name]] or ""
                column = _numbers(column, display, clocks)
            table.columns[name] = column
            if labels:
                changed = text_of(labels.values())
                table.value_labels[name] = {k: changed.get(v, v) for k, v in labels.items()}
            if label := described.column_names_to_labels.get(stored[name]):
                table.variable_labels[name] = text_of([label]).get(label, label)
        return table

    is_small = path.stat().st_size <= SMALL_BYTES and rows * len(names) <= SMALL_CELLS
    return Source(names, read, is_small)


def _numbers(column: pd.Series, display: str, clocks: list[Any]) -> pd.Series:
    for pattern, seconds, origin in clocks:
        if re.fullmatch(pattern, display if display.startswith("%") else display.upper()):
            return from_count(column, seconds, origin)
    return column


def _redecoded(texts: Iterable[str], encoding: str | None) -> dict[str, str]:
    """The true text of each that is more than ASCII."""
    raw = [text.encode(BYTES) for text in texts if not text.isascii()]
    if encoding is None:
        return {old.decode(BYTES): new for old, new in decoded(raw, None).items()}
    # Stata cuts long text by bytes. This decoder drops the half of a character that is left.
    decoder = codecs.getincrementaldecoder(encoding)
    return {old.decode(BYTES): decoder().decode(old) for old in raw}
