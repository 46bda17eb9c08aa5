"""Numbers as text. Tables and sentences share these, so that a number reads the same in both."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

MAX_DECIMALS = 10


def cell_text(cell: Any) -> str:
    """Numbers to about four digits, and nothing for what is missing."""
    if isinstance(cell, bool | np.bool_):
        return "yes" if cell else "no"
    if isinstance(cell, float | np.floating) and np.isfinite(cell):
        number = float(cell) + 0.0  # Adding zero drops the sign of -0.0.
        return f"{number:,.0f}" if 1000 <= abs(number) < 1e12 else f"{number:.4g}"
    return "" if np.ndim(cell) == 0 and pd.isna(cell) else " ".join(str(cell).split())


def fixed(number: Any, decimals: int) -> str:
    if pd.isna(number):
        return ""
    if np.isinf(number):
        return "unbounded"
    if abs(number) >= 1e13:
        return f"{number:.2e}"
    return f"{round(float(number), decimals) + 0.0:,.{decimals}f}"


def percent(share: Any) -> str:
    return "" if pd.isna(share) else f"{fixed(100 * share, 1)}%"


def p_text(p: Any) -> str:
    return "< 0.001" if pd.notna(p) and p < 0.001 else fixed(p, 3)


def p_words(p: float) -> str:
    return f"p {'= ' * (p >= 0.001)}{p_text(p)}"


def decimals_for(sizes: Iterable[Any]) -> np.ndarray:
    """Enough for two digits of each error or size; NaN where there is none."""
    values = np.abs(pd.Series(list(sizes), dtype="Float64").to_numpy(float, na_value=np.nan))
    values[(values == 0) | np.isinf(values)] = np.nan
    return np.clip(1 - np.floor(np.log10(values)), 0, MAX_DECIMALS)


def steady_decimals(errors: Iterable[Any]) -> list[int]:
    """One number of decimals for all rows, but more for a row whose error is far smaller."""
    needed = decimals_for(errors)
    known = needed[~np.isnan(needed)]
    usual = np.quantile(known, 0.5, method="lower") if len(known) else 3
    steady = max(known[known <= usual + 1], default=usual)
    return [int(np.fmax(own, steady)) for own in needed]


def quoted(table: pd.DataFrame, row: int, level: float = 0.95, name: str = "estimate") -> str:
    """The estimate in one row of a table, with its interval or error, as that table prints it."""
    decimals, found = steady_decimals(table["se"])[row], table.iloc[row]
    value, error, lower, upper = (
        fixed(found.get(k), decimals) for k in (name, "se", "lower", "upper")
    )
    if lower and upper:
        return f"{value} ({level:.0%} interval {lower} to {upper})"
    return f"{value} (standard error {error})" if error else value
