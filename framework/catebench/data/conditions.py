"""Subgroup conditions such as `earnings > 0 and earnings < poverty_line`. They are never run."""

import operator
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from catebench.core.errors import InputError
from catebench.data.columns import as_numbers, find_column, plain_name
from catebench.data.levels import level_key

_OPERATORS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
}
COMPARISON = re.compile(
    r"""\s*(?P<column>[^<>=!]+?)\s*(?P<operator>==|!=|<=|>=|<|>)\s*
        (?:'(?P<single>[^']*)'|"(?P<double>[^"]*)"|(?P<bare>[^<>=!]+?))\s*(?:\s+and\s+|$)""",
    re.VERBOSE,
)


def satisfied(frame: pd.DataFrame, condition: str) -> np.ndarray:
    """The rows that meet every comparison of a column with a number, a column or 'text'.

    A row with a missing value meets none.
    """
    return np.all([_compare(frame, match) for match in _comparisons(condition)], axis=0)


def condition_columns(frame: pd.DataFrame, condition: str) -> list[Any]:
    """The frame's columns that a condition reads."""
    words = {
        plain_name(m[part])
        for m in _comparisons(condition)
        for part in ("column", "bare")
        if m[part]
    }
    return [column for column in frame.columns if plain_name(column) in words]


def _comparisons(condition: str) -> Iterator[re.Match[str]]:
    position = 0
    while position < len(condition) or not position:
        if not (match := COMPARISON.match(condition, position)):
            raise InputError(
                f"Cannot read the condition '{condition}'. Write comparisons joined by 'and', "
                "such as: age >= 30 and city == 'Bern'"
            )
        yield match
        position = match.end()


def _compare(frame: pd.DataFrame, match: re.Match[str]) -> np.ndarray:
    def column(name: str) -> pd.Series:
        return frame[find_column(frame.columns, name, "column in a condition:")]

    compare, left = _OPERATORS[match["operator"]], column(match["column"])
    if match["bare"] is None:
        text = match["single"] if match["double"] is None else match["double"]
        if left.dtype.kind == "M":
            return (compare(as_numbers(left, "column"), _day(text)) & left.notna()).to_numpy()
        keys = left.astype(str).map(level_key, "ignore")
        return (compare(keys, level_key(text)) & left.notna()).to_numpy()
    right: Any
    try:
        right = float(match["bare"])
    except ValueError:
        right = as_numbers(column(match["bare"]), "column")
    values = as_numbers(left, "column")
    return compare(values, right) & ~np.isnan(values + right)


def _day(text: str) -> float:
    dates = pd.to_datetime(pd.Series([text]), format="ISO8601", errors="coerce", utc=True)
    if dates.isna().any():
        raise InputError(f"Cannot read the date '{text}' in a condition. Write it as 2021-05-14.")
    return float(as_numbers(dates, "date")[0])
