"""Delimited text, read block by block, so that only the columns in use fill the memory."""

import csv
import io
import lzma
import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from catebench.files import spelling
from catebench.files.encoding import encoding_of
from catebench.files.layout import (
    HEADER_WITHIN,
    Layout,
    count_named,
    data_rows,
    header_row,
    named_columns,
)
from catebench.files.source import SMALL_BYTES, FileError, Source, Table, check_table_size

MAX_TEXT_BYTES = 2 * 10**9
BLOCK_BYTES = 2**20  # for every ten columns, up to sixteen times as much


def open_text(path: Path, layout: Layout) -> Source:
    size, sample = _size_and_sample(path)
    encoding = layout.encoding or (encoding_of(sample) if sample else "utf-8")
    with _opened(path, encoding) as text:
        lines = [line.removeprefix("\ufeff") for line in islice(text, HEADER_WITHIN)]
    if not "".join(lines).strip():
        raise FileError(f"'{path}' is empty.")
    separator = _separator(lines, layout)
    first = header_row([_fields([line], separator)[0] for line in lines], layout)
    header, length = _fields(lines[first:], separator)
    body = _Body(path, encoding, separator, layout.decimal, header, first + length)
    usual_mark = "." if separator == "," else None
    return Source(named_columns(header), body.read, size <= SMALL_BYTES, usual_mark)


def _size_and_sample(path: Path) -> tuple[int, bytes]:
    """The unpacked size, and the first block that is more than ASCII."""
    size, sample = 0, b""
    with _unpacked(path) as stream:
        while block := stream.read(BLOCK_BYTES):
            if not sample and not block.isascii():
                # It must not end within a character.
                while not block[-1:].isascii() and (more := stream.read(4096)):
                    block += more
                sample = block
            if (size := size + len(block)) > MAX_TEXT_BYTES:
                raise FileError(f"'{path}' holds over 2 GB of text. Save it as Parquet.")
    return size, sample


def _opened(path: Path, encoding: str) -> TextIO:
    return io.TextIOWrapper(_unpacked(path), encoding)


def _unpacked(path: Path) -> Any:
    """Arrow knows the other packers."""
    is_xz = path.suffix.lower() == ".xz"
    return lzma.open(path) if is_xz else pa.input_stream(str(path), compression="detect")


def _separator(lines: list[str], layout: Layout) -> str:
    """The one that makes fields of the known names, or else splits the most lines alike."""
    if layout.separator:
        return layout.separator.replace(r"\t", "\t")

    def merit(separator: str) -> tuple[int, bool, int]:
        rows = [_fields([line], separator)[0] for line in lines]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        alike = max(widths.values(), default=0)
        # Spaces also split prose, and follow commas.
        is_likely = separator != " " and alike > widths.total() / 2 and alike > len(rows) / 4
        return max(count_named(row, layout) for row in rows), is_likely, alike

    return max("\t;|, ", key=merit)


def _fields(lines: list[str], separator: str) -> tuple[list[str], int]:
    """The first row's fields, and how many lines it takes."""
    lines = [line.strip() if separator == " " else line for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        return [field.strip() for field in next(reader, [])], reader.line_num
    except csv.Error:  # A field of over 128 kB is no name.
        return [], 1


@dataclass(frozen=True)
class _Body:
    """The rows under the header."""

    path: Path
    encoding: str
    separator: str
    decimal: str | None
    header: list[str]
    start: int

    def read(self, names: list[str], as_written: Collection[str]) -> Table:
        """Numbers become floats at once, where each block leaves no doubt about them."""
        position = {name: index for index, name in enumerate(self.header)}
        # An array grows in place, where a list of blocks would be held twice when it is joined.
        numbers = {name: array("d") for name in names if name not in as_written}
        texts: dict[str, list[pa.Array]] = {name: [] for name in names if name in as_written}
        marks: dict[str, set[str]] = defaultdict(set)
        rows = 0
        for block in self._blocks():
            check_table_size(rows + len(block), len(names))
            for name in list(numbers):
                found = spelling.readings(block[position[name]].combine_chunks(), self.decimal)
                marks[name] |= set(found) if len(found) == 1 else set()
                if found and not spelling.is_ambiguous(found) and len(marks[name]) < 2:
                    numbers[name].frombytes(found.popitem()[1].tobytes())
                else:
                    del numbers[name], marks[name]
                    texts |= {} if rows else {name: []}
            for name, chunks in texts.items():
                chunks += block[position[name]].chunks
            rows += len(block)
        if not rows:
            raise FileError(f"'{self.path}' has no rows under its header.")

        columns = {name: pd.Series(np.frombuffer(numbers[name]), copy=False) for name in numbers}
        columns |= {name: pa.chunked_array(texts.pop(name)).to_pandas() for name in list(texts)}
        table = Table(columns, marks={name: min(shown) for name, shown in marks.items() if shown})
        # These began as numbers, and their text is gone.
        again = [name for name in names if name not in columns]
        return table | self.read(again, again) if again else table

    def _blocks(self) -> Iterator[pa.Table]:
        size = BLOCK_BYTES * min(1 + len(self.header) // 10, 16)
        with _opened(self.path, self.encoding) as text:
            for _ in range(self.start):
                text.readline()
            while lines := text.read(size) + text.readline():
                if not lines.isspace():
                    block = self._split(self._with_quotes_closed(lines, text))
                    is_data = data_rows(block.itercolumns(), self.header, len(block))
                    if is_data.any():
                        yield block if is_data.all() else block.filter(is_data)

    def _with_quotes_closed(self, lines: str, text: TextIO) -> str:
        """The lines, and as many more as a quoted value at their end runs on for."""
        if '"' not in lines:
            return lines
        end = rf"\x{{{ord(self.separator):x}}}\n"
        field = rf' *("([^"]|"")*"([^"{end}][^{end}]*)?|[^" {end}][^{end}]*)?'

        def is_closed(part: str) -> bool:
            return pc.match_substring_regex(part, f"^({field}[{end}])*{field}$").as_py()

        parts, is_whole = [lines], is_closed(lines)
        while not is_whole:
            parts.append(line := text.readline())
            if not line:
                raise FileError(f"In '{self.path}', a quotation mark is opened and never closed.")
            is_whole = '"' in line and is_closed('"' + line)
        return "".join(parts)

    def _split(self, lines: str) -> pa.Table:
        names, separator = [str(index) for index in range(len(self.header))], self.separator
        cure = "Every row needs as many fields as the header; quote values that hold the separator."
        if separator == " ":
            options: dict[str, Any] = {"header": None, "dtype": str, "na_filter": False}
            cells = pd.read_csv(io.StringIO(lines), sep=r"\s+", **options)
            if cells.shape[1] != len(names) or (cells.iloc[:, -1] == "").any():
                raise FileError(f"Cannot read '{self.path}'. {cure} Write missing ones as NA.")
            return pa.Table.from_pandas(cells, preserve_index=False)

        def on_ragged(row: Any) -> str:
            is_note = row.actual_columns == 1 or not row.text.strip(separator + " ")
            return "skip" if is_note else "error"

        if '"' in lines and f'{separator} "' in lines:  # Arrow reads a quote after a space as text.
            lines = re.sub(
                f'{re.escape(separator)} +"(?!"[^"{separator}\n])', separator + '"', lines
            )
        raw = (lines + "\n").encode()
        try:
            return pyarrow.csv.read_csv(
                pa.BufferReader(raw),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(raw)),
                pyarrow.csv.ParseOptions(
                    delimiter=separator, newlines_in_values=True, invalid_row_handler=on_ragged
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    check_utf8=False,
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
        except pa.ArrowInvalid as error:
            # Arrow counts the rows from the start of the block.
            problem = re.sub(r"Row #\d+: ", "", str(error))[:200]
            raise FileError(f"Cannot read '{self.path}': {problem}. {cure}") from error
