"""Frames from Python: pandas, polars, or whatever pandas makes a frame of."""

from collections.abc import Collection
from typing import Any

import pandas as pd

from catebench.core.errors import InputError
from catebench.data.columns import plain_name
from catebench.files.formats.arrow import from_arrow
from catebench.files.source import SMALL_CELLS, Source, Table, check_table_size


def open_frame(frame: Any, named: Collection[str]) -> Source:
    """A level of a pandas index is a column if it is among `named`, so never through `all`."""
    if hasattr(frame, "collect_schema"):
        return _open_polars(frame.lazy(), getattr(frame, "height", None))
    try:
        frame = pd.DataFrame(frame)
    except (TypeError, ValueError) as error:
        kind = type(frame).__name__
        raise InputError(f"The data must be a path or a data frame, not a {kind}.") from error
    if frame.columns.nlevels > 1:
        raise InputError("The frame's columns have several levels of names. Give each one name.")
    wanted = set(map(plain_name, named)) - set(map(plain_name, frame.columns))
    if levels := [name for name in frame.index.names if name and plain_name(name) in wanted]:
        frame = frame.reset_index(levels)
    frame = frame.reset_index(drop=True)

    def read(names: list[Any], as_written: Collection[Any]) -> Table:
        check_table_size(len(frame), len(names))
        return Table({name: frame[name] for name in names})

    return Source(list(frame.columns), read, frame.size <= SMALL_CELLS)


def _open_polars(frame: Any, height: int | None) -> Source:
    schema = frame.collect_schema()

    def read(names: list[str], as_written: Collection[str]) -> Table:
        chosen, columns = frame.select(names).collect(), {}
        check_table_size(chosen.height, len(names))
        for name in names:
            kind = schema[name].base_type().__name__
            if kind in ("Object", "Int128", "UInt128"):  # Arrow has no such types.
                columns[name] = pd.Series(chosen[name].to_list(), dtype=object)
                continue
            column = from_arrow(chosen[[name]].to_arrow()[0], name, name in as_written)
            if kind == "Categorical":  # Unlike an Enum's, its levels are in no meaningful order.
                column = column.cat.reorder_categories(sorted(column.cat.categories))
            columns[name] = column
        return Table(columns)

    return Source(schema.names(), read, height is not None and height * len(schema) <= SMALL_CELLS)
