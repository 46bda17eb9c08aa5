"""The many ways in which pandas stores a column, brought down to a few."""

import datetime as dt
from decimal import Decimal
from numbers import Integral, Number

import numpy as np
import pandas as pd

from catebench.core.errors import InputError

_NESTED = (list, tuple, dict, set, np.ndarray, bytes, complex)


def plainly_stored(column: pd.Series) -> pd.Series:
    """The column as numbers, dates, durations, a category or text. Mixed cells stay objects.

    A time of day is the duration since midnight, and a period is its first day.
    """
    dtype = column.dtype
    if isinstance(dtype, pd.SparseDtype):
        return plainly_stored(column.sparse.to_dense())
    if isinstance(dtype, pd.CategoricalDtype | pd.StringDtype) or dtype.kind in "biuf":
        return column
    if isinstance(dtype, np.dtype | pd.DatetimeTZDtype) and dtype.kind in "mM":
        return column
    cells = column.astype(object)
    known = cells.notna()
    cells, types = cells.where(known, None), set(map(type, cells[known]))
    if nested := [kind.__name__ for kind in types if issubclass(kind, _NESTED)]:
        raise InputError(
            f"The column '{column.name}' holds values of the type {min(nested)}. "
            "Convert it to numbers, dates or text, or leave it out."
        )

    def holds(*wanted: type) -> bool:
        return all(issubclass(kind, wanted) for kind in types)

    if holds(Number, np.bool_):
        numbers = cells.astype("boolean" if types and holds(bool, np.bool_) else float)
        # Whole numbers too long for a float are ids, which rounding would merge.
        is_long = holds(Integral, Decimal) and (numbers.astype(float).abs() >= 2**53).any()
        return cells.astype(str) if is_long else numbers
    if holds(dt.date, np.datetime64):
        return pd.to_datetime(cells, utc=True)
    if holds(pd.Period):
        return pd.to_datetime(cells.map(lambda period: period.start_time, na_action="ignore"))
    if holds(dt.time, dt.timedelta, np.timedelta64):
        return pd.to_timedelta(cells.map(_since_midnight))
    return cells.astype(str) if holds(str) else cells


def _since_midnight(cell: object) -> object:
    if not isinstance(cell, dt.time):
        return cell
    return dt.datetime.combine(dt.date.min, cell, tzinfo=None) - dt.datetime.min


def is_time(column: pd.Series) -> bool:
    """Whether a plainly stored column holds dates or durations."""
    return column.dtype.kind in "mM"


def days(column: pd.Series) -> np.ndarray:
    """Durations in days, and dates in days since 1970."""
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        column = column.dt.tz_convert(None)
    # In the column's own unit, because nanoseconds reach only from 1677 to 2262.
    elapsed = column.to_numpy().view(f"timedelta64[{column.dt.unit}]")
    return elapsed / np.timedelta64(1, "D")
