"""What `check_settings` is written with. Each names the setting by its command-line `key`."""

import math
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from catebench.core.errors import InputError

MAX_TREES = 100_000
MAX_LEAF = 1_000_000


def require_count(key: str, value: Any, low: int, high: int) -> None:
    if not (
        _is_number(value) and isinstance(value, numbers.Integral) and low <= int(value) <= high
    ):
        raise _refusal(key, value, f"a whole number from {low:,} to {high:,}")


def require_number(key: str, value: Any, low: float, high: float = math.inf) -> None:
    if not (_is_number(value) and low <= value <= high):
        limits = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise _refusal(key, value, f"a number {limits}")


def require_numbers(key: str, values: Any, low: float = -math.inf, high: float = math.inf) -> None:
    """One number or a list of them, or None for the default."""
    listed = list(values) if np.iterable(values) else [values]
    if values is not None and not (
        listed and all(_is_number(v) and low <= v <= high for v in listed)
    ):
        limits = "" if high == math.inf else f" from {low:g} to {high:g}"
        raise _refusal(key, values, f"a list of numbers{limits}")


def require_names(key: str, value: Any) -> None:
    """Of columns, or None for the default. The data are needed to find them."""
    if not isinstance(value, str | Sequence | None):
        raise _refusal(key, value, "a list of columns")


def require_level(key: str, value: Any) -> None:
    if not (_is_number(value) and 0.5 <= value < 1):
        raise _refusal(key, value, "a confidence level from 0.5 to below 1, such as 0.95 for 95%")


def require_switch(key: str, value: Any) -> None:
    if not isinstance(value, bool | np.bool_):
        raise _refusal(key, value, "true or false")


def _is_number(value: Any) -> bool:
    is_real = isinstance(value, numbers.Real) and not isinstance(value, bool)
    return is_real and -math.inf < value < math.inf


def _refusal(key: str, value: Any, wanted: str) -> InputError:
    return InputError(f"{key} is {'null' if value is None else repr(value)}. Give {wanted}.")
