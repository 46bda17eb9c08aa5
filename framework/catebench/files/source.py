"""What every format offers: the names of its columns, and a way to read some of them."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from catebench.core.errors import InputError
from catebench.data.validation import MAX_CELLS, MAX_ROWS

SMALL_BYTES = 20 * 10**6
SMALL_CELLS = 5 * 10**6


class FileError(InputError):
    """A fault of the whole file, which reading fewer columns does not avoid."""


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of one length, numbered from 0, and what the file says about them."""

    columns: dict[Any, pd.Series]
    value_labels: dict[Any, dict[Any, str]] = field(default_factory=dict)
    variable_labels: dict[Any, str] = field(default_factory=dict)
    marks: dict[Any, str] = field(default_factory=dict)  # the decimal mark that a column showed

    def __or__(self, other: Table) -> Table:
        return Table(**{key: value | vars(other)[key] for key, value in vars(self).items()})


@dataclass(frozen=True, eq=False)
class Source:
    """`read(names, as_written)` reads those columns, and makes no floats of the second lot."""

    names: list[Any]
    read: Callable[[list[Any], Collection[Any]], Table]
    is_small: bool = True  # whether the columns that nobody named cost little to read too
    usual_mark: str | None = None  # the decimal mark, where no column shows it


def check_table_size(rows: int, columns: int) -> None:
    if rows > MAX_ROWS or rows * columns > MAX_CELLS:
        raise FileError(
            f"The data have at least {rows:,} rows, and {columns:,} columns in use; the limit is "
            f"{MAX_ROWS:,} rows and {MAX_CELLS:,} cells. Save the part that you need."
        )
