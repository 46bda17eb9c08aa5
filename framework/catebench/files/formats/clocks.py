"""Dates and durations that a file stores as a count of some unit."""

import numpy as np
import pandas as pd

from catebench.core.errors import InputError

DAY = 86_400


def from_count(counts: pd.Series, seconds: float, origin: str | None) -> pd.Series:
    """Dates from counts of so many seconds since an origin; durations where there is none."""
    milliseconds = (counts.astype(float) * (seconds * 1000)).round().to_numpy()
    if (is_huge := np.abs(milliseconds) > 2**62).any():
        raise InputError(
            f"The column '{counts.name}' holds dates or durations, and one is stored as "
            f"{counts[is_huge].iloc[0]:g}. Correct that value, or set it to missing."
        )
    elapsed = milliseconds.astype("timedelta64[ms]")
    return pd.Series(elapsed if origin is None else np.datetime64(origin, "ms") + elapsed)
