"""A Stata file's cells. pandas reads them in bulk, where pyreadstat makes an object of each."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from pandas.io.stata import StataReader

from catebench.files.source import FileError

PART_BYTES = 10**8
BYTES = "ISO-8859-1"  # Each byte is one character in it, so nothing is lost.


class _Reader(StataReader):
    def _set_encoding(self) -> None:
        """The format's number does not tell: files that claim UTF-8 often hold another encoding."""
        self._encoding = BYTES

    def _read_strls(self) -> None:
        """pandas would read all long strings again for each part."""
        if not self._lines_read:
            super()._read_strls()


def stata_parts(path: Path, names: list[str], rows: int) -> Iterator[pd.DataFrame]:
    """Some rows at a time, with dates and labelled codes as numbers, and all text in BYTES."""
    step = max(rows * PART_BYTES // path.stat().st_size, 1)
    with _Reader(path, convert_dates=False, convert_categoricals=False, columns=names) as reader:
        for _ in range(0, rows or 1, step):
            try:
                yield reader.read(min(step, rows))
            except ValueError as error:
                raise FileError(f"Cannot read '{path}': it is damaged or cut short.") from error
