"""Dates, durations and times of day that are written as text."""

import re
import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from catebench.core.errors import InputError

_GLANCE = 20  # distinct values, from which the spellings to try are taken
_CLOCK = r"(\d+):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))? ?(?:([ap])\.?m\.?)?"
_UNITS = {"w": 604_800, "d": 86_400, "h": 3_600, "m": 60, "s": 1}
_AMOUNT = r"(-?\d+(?:\.\d+)?) ?(week|day|hour|hr|minute|min|second|sec)s?"
_DURATION = re.compile(rf"(?i)(?:{_AMOUNT},? ?)*(?:[-+]?{_CLOCK})?")
_ISO_DURATION = re.compile(r"P(?=.*\d)(\d+W)?(\d+D)?(T(\d+H)?(\d+M)?(\d+(\.\d+)?S)?)?")
# pandas guesses none of these: Stata's and SAS's spellings, CJK dates, and years of two digits.
_UNGUESSED = ["ISO8601", "%d%b%Y", "%d%b%Y %H:%M:%S", "%d%b%Y:%H:%M:%S", "%Y年%m月%d日", "%b %Y"]
_UNGUESSED += [
    date + clock
    for date in ["%d%b%y", "%d-%b-%y", "%d %b %y", "%b %d, %Y"]
    + [mark.join([*order, "%y"]) for mark in "/.-" for order in (["%d", "%m"], ["%m", "%d"])]
    + ["%d/%m/%Y", "%m/%d/%Y"]
    for clock in ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"]
]


def times(text: pd.Series, dayfirst: bool | None) -> pd.Series | None:
    """The column as dates or durations, or None. Dates that can be read two ways raise."""
    codes, values = pd.factorize(text)
    parsed = _durations(values)
    parsed = _dates(values, dayfirst, text.name) if parsed is None else parsed
    if parsed is None:
        return None
    return pd.Series(parsed.array.take(codes, allow_fill=True), name=text.name)


def _durations(values: pd.Index) -> pd.Index | None:
    if all(_ISO_DURATION.fullmatch(value) for value in values):
        return pd.to_timedelta(values)
    if all(_DURATION.fullmatch(value) for value in values):
        microseconds = [round(1e6 * _seconds(value.lower())) for value in values]
        return pd.Index(microseconds).astype("timedelta64[us]")
    return None


def _seconds(text: str) -> float:
    total = sum(float(amount) * _UNITS[unit[0]] for amount, unit in re.findall(_AMOUNT, text))
    for sign, hours, minutes, seconds, half in re.findall(f"(-?){_CLOCK}", text):
        hour = int(hours) % 12 + 12 * (half == "p") if half else int(hours)
        clock = 3_600 * hour + 60 * int(minutes) + float(seconds.replace(",", ".") or 0)
        total += -clock if sign else clock
    return total


def _dates(values: pd.Index, dayfirst: bool | None, name: object) -> pd.Index | None:
    if not values[:_GLANCE].str.contains(r"\d{4}|\d+[./ -]?\w+[./ -]?\d\d").all():
        return None
    # One spelling for May and for September, Sept. and Sep, and none of 1st, 2nd and 3rd.
    month = r"(?i)(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust"
    short = values.str.replace(month + r"|tember|t|ober|ember)?\b\.?", r"\1", regex=True)
    short = short.str.replace(r"(\d)(st|nd|rd|th)\b", r"\1", regex=True)
    readings = {}
    for spelling in _spellings(short[:_GLANCE], dayfirst):
        if _parsed(short[:1], spelling) is None:
            continue
        if (parsed := _parsed(short, spelling)) is not None:
            readings[spelling] = parsed
    if not readings:
        return None
    spelling, dates = next(iter(readings.items()))
    if any((other != dates).any() for other in readings.values()):
        raise InputError(
            f"In '{name}', dates such as {values[0]} can be read with the day or the month first. "
            "Set data.dayfirst=true or false."
        )
    # Python takes 68 for 2068 and 69 for 1969, which would make the oldest people the youngest.
    # So the widest gap between the years must be the one at that turn.
    years = np.unique(dates.year)
    if "%y" in spelling and np.diff(years).max(initial=0) > 100 - np.ptp(years):
        raise InputError(
            f"In '{name}', the century of dates such as {values[dates.argmax()]} is in doubt. "
            "Write the years with four digits."
        )
    return dates


def _spellings(values: pd.Index, dayfirst: bool | None) -> list[str]:
    with warnings.catch_warnings(action="ignore"):
        guessed = {guess_datetime_format(v, dayfirst=day) for v in values for day in (False, True)}
    spellings = []
    for spelling in sorted({*(s.replace("%B", "%b") for s in guessed if s), *_UNGUESSED}):
        day, month = spelling.find("%d"), spelling.find("%m")
        wanted = False if spelling.startswith("%Y") else dayfirst
        if min(day, month) < 0 or wanted in (None, day < month):
            spellings.append(spelling)
    return spellings


def _parsed(values: pd.Index, spelling: str) -> pd.Index | None:
    try:
        return pd.to_datetime(values, format=spelling, utc=True)
    except ValueError:
        return None
