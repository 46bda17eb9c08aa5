"""Blanks, and the codes that `data.missing` declares."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from catebench.data.columns import find_columns, listed
from catebench.data.levels import level_key
from catebench.data.values import plainly_stored
from catebench.files import spelling

NEGATIVE = "negative"


def missing_codes(header: pd.DataFrame, declared: Any, ids: set[Any]) -> dict[Any, list[Any]]:
    """The codes of each column."""
    if not isinstance(declared, dict):
        # A code for the whole file passes over ids, where any number is as good as another.
        return {name: [] if name in ids else listed(declared) for name in header.columns}
    codes: dict[Any, list[Any]] = {name: [] for name in header.columns}
    for pattern, values in declared.items():
        for name in find_columns(header, pattern, "data.missing", {}):
            codes[name] += listed(values)
    return codes


def needs_text(codes: list[Any]) -> bool:
    """Whether a code such as '99,9' or '$0' would be lost if the column were read as numbers."""
    return any(re.search(r"\d", str(code)) and not _numbers([code]) for code in codes)


def without_missing(column: pd.Series, codes: list[Any]) -> pd.Series:
    """A plainly stored column, with its blanks and codes set to missing and its text trimmed."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels = column.cat.categories
        kept = without_missing(plainly_stored(pd.Series(levels, name=column.name)), codes)
        return column.cat.set_categories(levels[kept.notna().to_numpy()])
    if column.dtype == object:
        # As in a spreadsheet column of numbers or dates, with some cells of text.
        is_text = column.map(lambda cell: isinstance(cell, str))
        column = column.mask(is_text, without_missing(column[is_text].astype(str), codes))
        if (column := plainly_stored(column)).dtype != object:
            return without_missing(column, codes)
    elif isinstance(column.dtype, pd.StringDtype):
        text = spelling.without_blanks(pa.array(column))
        column = pd.Series(text, index=column.index, name=column.name, dtype=str)
    return column.mask(_is_code(column, codes)) if codes else column


def _is_code(column: pd.Series, codes: list[Any]) -> np.ndarray:
    if column.dtype.kind == "M":
        written = [str(code) for code in codes if re.match(r"\d{4}-\d\d-\d\d", str(code))]
        dates = pd.to_datetime(written, format="ISO8601", utc=True, errors="coerce")
        return pd.to_datetime(column, utc=True).isin(dates).to_numpy()
    if column.dtype.kind == "m":
        return (column < pd.Timedelta(0)).to_numpy() & (NEGATIVE in codes)
    if pd.api.types.is_numeric_dtype(column):
        values, numbers = column.to_numpy(float, na_value=np.nan), _numbers(codes)
        # Stata's usual type has single precision, in which 99.9 is not quite 99.9.
        is_code = np.isin(values, [*numbers, *np.array(numbers, dtype=np.float32)])
        return is_code | ((values < 0) & (NEGATIVE in codes))
    positions, distinct = pd.factorize(column)
    # The word is no code itself: a test's result can be "negative".
    words = {level_key(code) for code in codes if code != NEGATIVE}
    is_code = _is_code(pd.to_numeric(pd.Series(distinct).astype(str), errors="coerce"), codes)
    is_code |= np.array([level_key(value) in words for value in distinct], dtype=bool)
    return np.append(is_code, False)[positions]


def _numbers(codes: list[Any]) -> list[float]:
    numbers = []
    for code in codes:
        with suppress(TypeError, ValueError):
            numbers.append(float(code))
    return numbers
