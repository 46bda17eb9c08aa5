"""Numbers and dates as people write them. What can be read two ways is never guessed."""

import re
import warnings
from contextlib import suppress

import pandas as pd
from pandas.tseries.api import guess_datetime_format

from catebench import InputError

MISSING = r"(?i)|\.[a-z]?|na|n/a|nan|null|#n/a|<na>"
_SPACES = " \u00a0\u202f'\u2019"


def _pattern(decimal: str) -> str:
    group = re.escape(",.".replace(decimal, "")) + _SPACES
    whole = rf"(\d+|[1-9]\d{{0,2}}([{group}]\d{{3}})+)"
    mark = re.escape(decimal)
    return rf"[-+]?({whole}({mark}\d*)?|{mark}\d+)([eE][-+]?\d+)?"


def numbers(text: pd.Series, decimal: str) -> pd.Series | None:
    """The column as floats under a decimal mark, or None if some value is then no number."""
    for part in (text.dropna().head(20), text):
        plain = _plain_numbers(part, decimal)
        if plain is None:
            return None
    return plain


def _plain_numbers(text: pd.Series, decimal: str) -> pd.Series | None:
    # Most columns hold bare numbers, which need none of the slow patterns below.
    if decimal == "." or text.dropna().str.fullmatch(r"-?[0-9]+(,[0-9]+)?").all():
        with suppress(ValueError):
            return text.str.replace(decimal, ".").astype("float64[pyarrow]").astype(float)
    text = text.str.replace(r"\s*[$€£]\s*", "", regex=True).str.replace("\u2212", "-")
    if not text.dropna().str.fullmatch(_pattern(decimal)).all():
        return None
    group = re.escape(",.".replace(decimal, "")) + _SPACES
    return text.str.replace(f"[{group}]", "", regex=True).str.replace(decimal, ".").astype(float)


def dates(text: pd.Series, dayfirst: bool | None, strict: bool) -> pd.Series | None:
    """The column as dates, or None. If day and month can swap, `strict` raises."""
    first, readings = str(text.dropna().iloc[0]), []
    if not re.search(r"\d{4}|\d+[./-]\w+[./-]\d+", first):
        return None
    with warnings.catch_warnings(action="ignore"):
        guessed = {guess_datetime_format(first, dayfirst=order) for order in (False, True)}
    # pandas guesses neither Stata's spelling nor years of two digits.
    short = [mark.join([*order, "%y"]) for mark in "/.-" for order in (["%d", "%m"], ["%m", "%d"])]
    for spelling in sorted({*filter(None, guessed), "ISO8601", "%d%b%Y", "%d-%b-%y", *short}):
        day, month = spelling.find("%d"), spelling.find("%m")
        swappable = min(day, month) >= 0 and not spelling.startswith("%Y")
        if swappable and dayfirst not in (None, day < month):
            continue
        if spelling.startswith("%Y") and 0 <= day < month:
            continue
        parsed = pd.to_datetime(text, format=spelling, errors="coerce", utc=True)
        if parsed.count() == text.count():
            readings.append(parsed)
    if any((other != readings[0])[text.notna()].any() for other in readings[1:]):
        if not strict:
            return None
        raise InputError(
            f"In '{text.name}', dates such as {first} can be read with the day or the month first. "
            "Set data.dayfirst=true or false."
        )
    return readings[0] if readings else None
