"""Parquet files, and the Arrow columns in which they and polars frames arrive."""

import re
from collections.abc import Collection
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from catebench.core.errors import InputError
from catebench.files.layout import Layout
from catebench.files.source import SMALL_BYTES, SMALL_CELLS, Source, Table, check_table_size

_LONG_TEXT = 100  # bytes


def open_parquet(path: Path, layout: Layout) -> Source:
    described = pyarrow.parquet.read_metadata(path)
    schema = pyarrow.parquet.read_schema(path)
    stored = [name for name in schema.names if not re.fullmatch(r"__index_level_\d+__", name)]
    names = [name.strip() for name in stored]
    texts = [field.name for field in schema if _is_text(field.type)]

    def read(wanted: list[str], as_written: Collection[str]) -> Table:
        check_table_size(described.num_rows, len(wanted))
        columns = {}
        with pyarrow.parquet.ParquetFile(path, read_dictionary=texts) as file:
            for name in wanted:
                field = stored[names.index(name)]
                column = file.read([field], use_threads=False)[field]
                if field in texts and not _is_long(column):
                    column = column.cast(pa.large_string())
                columns[name] = from_arrow(column, name, name in as_written)
                pa.default_memory_pool().release_unused()
        return Table(columns)

    groups = map(described.row_group, range(described.num_row_groups))
    is_small = sum(group.total_byte_size for group in groups) <= SMALL_BYTES
    return Source(names, read, is_small and described.num_rows * len(names) <= SMALL_CELLS)


def _is_text(kind: pa.DataType) -> bool:
    return pa.types.is_string(kind) or pa.types.is_large_string(kind)


def _is_long(column: pa.ChunkedArray) -> bool:
    """Prose that repeats is tiny in the file and as a category, and huge when written out."""
    lengths = [pc.binary_length(part.dictionary).take(part.indices) for part in column.chunks]
    return sum(pc.sum(part, min_count=0).as_py() for part in lengths) > _LONG_TEXT * len(column)


def from_arrow(column: pa.ChunkedArray, name: str, as_written: bool) -> pd.Series:
    kind = column.type
    if pa.types.is_nested(kind):
        raise InputError(f"The column '{name}' holds lists or records. Leave it out.")
    if pa.types.is_decimal(kind):
        column = column.cast(pa.string())  # A direct cast can miss the nearest float.
        column = column if as_written else column.cast(pa.float64())
    elif pa.types.is_binary(kind) or pa.types.is_large_binary(kind):
        column = column.cast(pa.large_string())  # Older writers do not mark text as text.
    elif pa.types.is_time(kind):
        column = column.cast(pa.time64("ns")).cast(pa.int64()).cast(pa.duration("ns"))
    elif pa.types.is_integer(kind) and column.null_count:
        # pandas would make floats of them, and so round long ids.
        whole, gaps = column.fill_null(0).to_numpy(), column.is_null().to_numpy()
        return pd.Series(pd.arrays.IntegerArray(whole, gaps))
    return column.to_pandas(date_as_object=False)
