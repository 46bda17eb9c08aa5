"""Numbers and blanks as people write them. What can be read two ways is never guessed."""

import re
from contextlib import suppress
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_SPREADSHEET_ERROR = r"#[¡¿]?[a-z/]+0?[!?]|#n/[ad]|#nv|err:5\d\d"
_MISSING = rf"(?i)^(|\.[a-z]?|na|n/a|nan|nat|null|<na>|{_SPREADSHEET_ERROR})$"
_USUAL_BLANKS = pa.array(["NA", "."])
_SPACES = " \u00a0\u202f\u2009'\u2019"
_GLANCE = 20  # values, which rule out most readings before the whole column is tried


def without_blanks(text: pa.Array) -> pa.Array:
    """Without outer spaces, and with null for each way to write a missing value."""
    text = pc.utf8_trim_whitespace(text)
    is_blank = pc.match_substring_regex(text, _MISSING)
    return pc.if_else(is_blank, None, text) if pc.any(is_blank).as_py() else text


def readings(text: pa.Array, decimal: str | None) -> dict[str, np.ndarray]:
    """The floats under each decimal mark with which every value is a number."""
    glance = [value.strip() for value in text[:_GLANCE].to_pylist() if value]
    glance = [value for value in glance if not re.match(_MISSING, value)]
    found: dict[str, np.ndarray] = {}
    for mark in [decimal] if decimal else [".", ","]:
        if not all(map(re.compile(_number(mark)).match, glance)):
            continue
        if found and not _any_holds(text, ".,"):
            found[mark] = found["."]
        elif (values := _numbers(text, mark)) is not None:
            found[mark] = values
    is_long = any((np.abs(values) >= 2**53).any() for values in found.values())
    # Whole numbers too long for a float are ids, which rounding would merge.
    return {} if is_long and not _any_holds(text, ".,eEiI") else found


def is_ambiguous(found: dict[str, np.ndarray]) -> bool:
    if len(found) < 2 or found["."] is found[","]:
        return False
    return not np.array_equal(found["."], found[","], equal_nan=True)


def _numbers(text: pa.Array, mark: str) -> np.ndarray | None:
    # Most columns hold bare numbers, which need none of the slow patterns below.
    if mark == "." or not _any_holds(text, "."):
        with suppress(pa.ArrowInvalid):
            return _floats(pc.if_else(pc.is_in(text, _USUAL_BLANKS), None, text), mark)
    text = without_blanks(text)
    if not pc.all(pc.match_substring_regex(text, _number(mark)), min_count=0).as_py():
        return None
    bare = pc.replace_substring_regex(text, f"[{_grouping(mark)}$€£]", "")
    return _floats(pc.replace_substring(bare, "\u2212", "-"), mark)


def _floats(text: pa.Array, mark: str) -> np.ndarray:
    text = text if mark == "." else pc.replace_substring(text, mark, ".")
    return text.cast(pa.float64()).to_numpy(zero_copy_only=False)


@cache
def _number(mark: str) -> str:
    point, sign, currency = re.escape(mark), "[-+\u2212]", "[ \u00a0\u202f]*[$€£][ \u00a0]*"
    whole = rf"(\d+|[1-9]\d{{0,2}}([{_grouping(mark)}]\d{{3}})+)"
    digits = rf"({whole}({point}\d*)?|{point}\d+)([eE]{sign}?\d+)?|(?i:inf|infinity)"
    return rf"^({sign}?({currency})?|{currency}{sign})({digits})({currency})?$"


def _grouping(mark: str) -> str:
    return ",.".replace(mark, "") + _SPACES


def _any_holds(text: pa.Array, characters: str) -> bool:
    return any(pc.any(pc.match_substring(text, char)).as_py() for char in characters)
