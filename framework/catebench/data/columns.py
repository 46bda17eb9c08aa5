"""Find a frame's columns by name, and read the ones that have a role."""

import fnmatch
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from catebench.core.errors import InputError, unknown
from catebench.data.values import days, is_time, plainly_stored

Names = str | Iterable[Any]

_WORDS = {"": None, "true": "1", "false": "0"}


def listed(values: Any) -> list[Any]:
    """None, one value or several, as a list."""
    if isinstance(values, Iterable) and not isinstance(values, str):
        return list(values)
    return [] if values is None else [values]


def find_column(available: Iterable[Any], name: Any, role: str = "column") -> Any:
    """The one column called `name`. Letter case and outer spaces count only to break a tie."""
    available = list(available)
    found = [column for column in available if str(column) == str(name)]
    found = found or [column for column in available if plain_name(column) == plain_name(name)]
    if not found:
        raise unknown(role, name, available)
    if len(found) > 1:
        raise InputError(f"{len(found)} columns are named '{name}'. Rename or remove all but one.")
    return found[0]


def find_columns(frame: pd.DataFrame, names: Names, role: str, taken: dict[Any, str]) -> list[Any]:
    """Expand names, patterns such as `earn*`, and `all`. `taken` maps columns to other roles."""
    by_name = defaultdict(list)
    for column in frame.columns:
        by_name[plain_name(column)].append(column)
    free = [column for column in frame.columns if column not in taken]
    found: list[Any] = []
    for name in listed(names):
        if plain_name(name) not in by_name and (name == "all" or set("*?") & set(str(name))):
            pattern = "*" if name == "all" else plain_name(name).replace("[", "[[]")
            matches = [
                column for column in free if fnmatch.fnmatchcase(plain_name(column), pattern)
            ]
            if not matches:
                raise InputError(f"No column matches '{name}' in {role}. Check the pattern.")
        else:
            alike = by_name.get(plain_name(name)) or frame.columns
            matches = [find_column(alike, name, f"column in {role}:")]
        for column in matches:
            if column in taken:
                raise InputError(f"'{column}' is the {taken[column]}. Remove it from {role}.")
            found.append(find_column(by_name[plain_name(column)], column))
    return list(dict.fromkeys(found))


def as_numbers(column: pd.Series, role: str) -> np.ndarray:
    """A column as floats, with NaN for missing, and dates and durations in days.

    Text and infinite values are refused.
    """
    column = plainly_stored(column)
    if is_time(column):
        return days(column)
    if not pd.api.types.is_numeric_dtype(column):
        values = column.astype(str).str.strip()
        values = values.mask(values.str.lower().isin(_WORDS), values.str.lower().map(_WORDS))
        if len(text := values[values.notna() & pd.to_numeric(values, errors="coerce").isna()]):
            raise InputError(
                f"The {role} '{column.name}' must be numeric, but holds '{text.iloc[0]}'. "
                "Recode it as a number, or as missing (data.missing)."
            )
        column = values.astype(float)  # Exact, unlike to_numeric.
    numbers = column.to_numpy(dtype=float, na_value=np.nan)
    if count := np.isinf(numbers).sum():
        raise InputError(
            f"The {role} '{column.name}' is infinite in {count} of the rows. "
            "Correct those values, or set them to missing."
        )
    return numbers


def plain_name(name: Any) -> str:
    return unicodedata.normalize("NFC", str(name)).strip().casefold()
