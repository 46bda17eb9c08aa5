"""Subgroup conditions such as `earnings > 0 and earnings < poverty_line`. They are never run."""

import operator
import re
from typing import Any

import numpy as np
import pandas as pd

from catebench.core.errors import InputError
from catebench.data.columns import as_numbers, find_column

_OPERATORS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
}
_COMPARISON = re.compile(
    r"""\s*(?P<column>[^<>=!]+?)\s*(?P<operator>==|!=|<=|>=|<|>)\s*
        (?:'(?P<single>[^']*)'|"(?P<double>[^"]*)"|(?P<bare>[^<>=!]+?))\s*(?:\s+and\s+|$)""",
    re.VERBOSE,
)


def satisfied(frame: pd.DataFrame, condition: str) -> np.ndarray:
    """The rows that meet every comparison of a column with a number, a column or 'text'.

    A row with a missing value meets none.
    """
    chosen, position = np.ones(len(frame), dtype=bool), 0
    while position < len(condition) or not position:
        if not (match := _COMPARISON.match(condition, position)):
            raise InputError(
                f"Cannot read the condition '{condition}'. Write comparisons joined by 'and', "
                "such as: age >= 30 and city == 'Bern'"
            )
        chosen &= _compare(frame, match)
        position = match.end()
    return chosen


def _compare(frame: pd.DataFrame, match: re.Match[str]) -> np.ndarray:
    def column(name: str) -> pd.Series:
        return frame[find_column(frame.columns, name, "column in a condition:")]

    compare, left = _OPERATORS[match["operator"]], column(match["column"])
    if match["bare"] is None:
        text = match["single"] if match["double"] is None else match["double"]
        return (compare(left.astype(str).str.strip(), text) & left.notna()).to_numpy()
    right: Any
    try:
        right = float(match["bare"])
    except ValueError:
        right = as_numbers(column(match["bare"]), "column")
    values = as_numbers(left, "column")
    return compare(values, right) & ~np.isnan(values + right)
