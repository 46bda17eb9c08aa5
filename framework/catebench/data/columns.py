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
_PLAIN_ARMS = [("1", "0"), ("true", "false"), ("yes", "no"), ("y", "n"), ("treated", "untreated")]
_PLAIN_ARMS += [("treated", "control"), ("treatment", "control")]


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


def as_treatment(column: pd.Series, treated: Any = None, control: Any = None) -> np.ndarray:
    """1 for treated, 0 for control, and NaN for a missing value or another arm."""
    codes, values = pd.factorize(column)
    spellings = [_arm(value) for value in values]
    arms = sorted(set(spellings))
    shown = ", ".join(arms[:6]) + (", ..." if len(arms) > 6 else "")
    if len(arms) < 2:
        held = f"only the value {shown}" if arms else "no value"
        raise InputError(
            f"The treatment '{column.name}' has {held}, so one arm at most. "
            "The data must hold treated and control rows."
        )
    chosen = {"treated": treated, "control": control}
    for key, value in chosen.items():
        if value is not None:
            chosen[key] = _find_arm(column, value, arms, key)
    if len(arms) == 2 and treated is None and control is None:
        chosen = dict(zip(chosen, plain_arms(arms) or (None, None), strict=True))
    elif len(arms) == 2:
        others = [arm for arm in arms if arm not in chosen.values()]
        chosen = {key: value or others[0] for key, value in chosen.items()}
    if None in chosen.values() or chosen["treated"] == chosen["control"]:
        raise InputError(
            f"The treatment '{column.name}' has {len(arms)} values ({shown}). "
            "Name the two to compare with data.treated and data.control, or remove any row "
            "of totals or units."
        )
    meaning = {chosen["treated"]: 1.0, chosen["control"]: 0.0}
    return np.array([*(meaning.get(arm, np.nan) for arm in spellings), np.nan])[codes]


def plain_arms(values: Iterable[Any]) -> tuple[str, str] | None:
    """The treated and the control value, where two values leave no doubt which is which."""
    arms = {_arm(value) for value in values}
    return next((pair for pair in _PLAIN_ARMS if set(pair) == arms), None)


def _find_arm(column: pd.Series, value: Any, arms: list[str], key: str) -> str:
    if _arm(value) not in arms:
        raise unknown(f"value of the treatment '{column.name}' in data.{key}:", value, arms)
    return _arm(value)


def _arm(value: Any) -> str:
    """One spelling for 1, 1.0 and '1', and for 'Yes' and 'yes '."""
    try:
        return f"{float(str(value)):.15g}"
    except ValueError:
        return " ".join(plain_name(value).split())


def plain_name(name: Any) -> str:
    return unicodedata.normalize("NFC", str(name)).strip().casefold()
