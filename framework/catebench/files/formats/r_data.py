"""R data. Only the columns asked for are converted, so no other object can be in the way."""

import warnings
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from catebench.core.errors import InputError
from catebench.files.encoding import decoded
from catebench.files.formats.clocks import DAY, from_count
from catebench.files.layout import Layout, choose_sheet
from catebench.files.source import SMALL_CELLS, Source, Table, check_table_size

_SECONDS = {"secs": 1, "mins": 60, "hours": 3_600, "days": DAY, "weeks": 7 * DAY}
_LATIN_1, _UTF_8 = 4, 8  # the bits with which R marks a string


def open_r_data(path: Path, layout: Layout) -> Source:
    import rdata

    try:
        with warnings.catch_warnings(action="ignore"):  # It warns of unusual extensions.
            top = _Object(rdata.parser.parse_file(path).object, layout.encoding)
    except (NotImplementedError, KeyError, RecursionError) as error:
        raise InputError(
            f"Cannot read '{path}': it is damaged, or holds an object that only R can pass over, "
            f"such as a raw vector ({error}). Save the table alone, with saveRDS."
        ) from error
    objects = [("", top)] if "data.frame" in top.classes else top.members()
    frames = {name: value for name, value in objects if "data.frame" in value.classes}
    candidates = [
        name
        for name, frame in frames.items()
        if {name.casefold() for name in layout.names} <= {n.casefold() for n in frame["names"]}
    ]
    members = frames[choose_sheet(frames, candidates or list(frames), layout)].members()
    columns = {name.strip(): column for name, column in members}
    rows = min((len(column.value) for column in columns.values()), default=0)

    def read(names: list[str], as_written: Collection[str]) -> Table:
        check_table_size(rows, len(names))
        table = Table({name: _column(columns[name], name) for name in names})
        for name in names:
            column = columns[name]
            if (labels := column.attributes.get("labels")) and len(labels["names"]):
                table.value_labels[name] = dict(zip(labels.values(), labels["names"], strict=True))
            if len(column["label"]) == 1:
                table.variable_labels[name] = str(column["label"][0])
        return table

    return Source([name.strip() for name, _ in members], read, rows * len(columns) <= SMALL_CELLS)


class _Object:
    """A parsed R object. Indexing it gives the values of an attribute."""

    def __init__(self, parsed: Any, encoding: str | None) -> None:
        self.parsed, self.encoding = parsed.referenced_object or parsed, encoding
        self.type, self.value = self.parsed.info.type.name, self.parsed.value

    @property
    def attributes(self) -> dict[str, _Object]:
        stored = self.parsed.attributes
        return dict(_Object(stored, self.encoding).members()) if stored else {}

    @property
    def classes(self) -> set[str]:
        return set(self["class"])

    def __getitem__(self, attribute: str) -> list[Any]:
        found = self.attributes.get(attribute)
        return list(found.values()) if found and found.is_vector else []

    @property
    def is_vector(self) -> bool:
        return self.type in ("LGL", "INT", "REAL", "STR")

    def members(self) -> list[tuple[str, _Object]]:
        """The named parts of a list, or of the chain in which R keeps objects and attributes."""
        if self.type == "VEC":
            parts = [_Object(part, self.encoding) for part in self.value]
            return [(str(name), part) for name, part in zip(self["names"], parts, strict=False)]
        found, link = [], self
        while link.type == "LIST" and link.parsed.tag:
            name = self._strings([_Object(link.parsed.tag, None).value])[0]
            found.append((str(name), _Object(link.value[0], self.encoding)))
            link = _Object(link.value[1], self.encoding)
        return found

    def values(self) -> pd.Series:
        if self.type == "STR":
            return pd.Series(self._strings(self.value), dtype=str)
        if self.type == "REAL":
            return pd.Series(np.asarray(self.value, dtype=float))
        stored = pd.Series(
            np.ma.getdata(self.value), dtype="boolean" if self.type == "LGL" else float
        )
        return stored.mask(np.ma.getmaskarray(self.value))

    def _strings(self, cells: list[Any]) -> list[str | None]:
        marks = {_LATIN_1: "cp1252", _UTF_8: "utf-8", 0: self.encoding}
        marked = [(cell.info.gp & (_LATIN_1 | _UTF_8), cell.value) for cell in cells]
        texts = {
            mark: decoded((raw for m, raw in marked if m == mark and raw is not None), encoding)
            for mark, encoding in marks.items()
        }
        return [texts[mark].get(raw) for mark, raw in marked]


def _column(column: _Object, name: str) -> pd.Series:
    classes = column.classes
    # scale() leaves a matrix of one column. A Period keeps only its seconds among its values.
    if not column.is_vector or np.prod(column["dim"][1:]) != 1 or "Period" in classes:
        raise InputError(
            f"The column '{name}' is a list, a matrix or another R object with several values a "
            "row. Convert it to numbers, dates or text in R, or leave it out."
        )
    values = column.values().rename(name)
    if classes & {"integer64", "nanotime"}:
        whole = values.to_numpy().view(np.int64)
        return pd.Series(pd.arrays.IntegerArray(whole, whole == np.iinfo(np.int64).min))
    if "factor" in classes:
        levels = pd.Series(column["levels"], index=range(1, len(column["levels"]) + 1), dtype=str)
        return values.map(levels).astype(pd.CategoricalDtype(levels.dropna().unique()))
    # What SPSS declares missing, as haven keeps it.
    values = values.mask(values.isin(column["na_values"])) if column["na_values"] else values
    values = values.mask(values.between(*column["na_range"])) if column["na_range"] else values
    if classes & {"Date", "POSIXct"}:
        return from_count(values, DAY if "Date" in classes else 1, "1970-01-01")
    if classes & {"difftime", "ITime", "Duration"}:
        return from_count(values, _SECONDS[(column["units"] or ["secs"])[0]], None)
    return values
