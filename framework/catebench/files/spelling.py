"""Numbers and blanks as people write them. What can be read two ways is never guessed."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_SPREADSHEET_ERROR = r"#[¡¿]?[\pL/]+0?[!?]|#n/[ad]|#nv|err:5\d\d"
_MISSING = rf"(?i)^(|\.[a-z]?|na|n/a|nan|nat|null|<na>|{_SPREADSHEET_ERROR})$"
_SPACES = " \u00a0\u202f\u2009'\u2019"
_GLANCE = 50  # values, which rule out most readings before the whole column is tried


def without_blanks(text: pa.Array) -> pa.Array:
    """Without outer spaces, and with null for each way to write a missing value."""
    text = pc.utf8_trim_whitespace(text)
    return pc.if_else(pc.match_substring_regex(text, _MISSING), None, text)


def readings(text: pa.Array, decimal: str | None) -> dict[str, np.ndarray]:
    """The floats under each decimal mark with which every value is a number."""
    found: dict[str, np.ndarray] = {}
    glance = text[:_GLANCE]
    for mark in [decimal] if decimal else [".", ","]:
        if found and not _any_holds(glance, "[.,]") and not _any_holds(text, "[.,]"):
            found[mark] = found["."]
        elif _all_fit(glance, mark) and (values := _numbers(text, mark)) is not None:
            found[mark] = values
    is_long = any((np.abs(values) >= 2**53).any() for values in found.values())
    # Whole numbers too long for a float are ids, which rounding would merge.
    return {} if is_long and not _any_holds(text, "[.,eEiI]") else found


def is_ambiguous(found: dict[str, np.ndarray]) -> bool:
    return len(found) == 2 and not np.array_equal(found["."], found[","], equal_nan=True)


def _numbers(text: pa.Array, mark: str) -> np.ndarray | None:
    # Most columns hold bare numbers, which need none of the slow patterns below.
    if mark == "." or not _any_holds(text, r"\."):
        try:
            return _floats(text, mark)
        except pa.ArrowInvalid:
            text = without_blanks(text)
    if not _all_fit(text, mark):
        return None
    bare = pc.replace_substring_regex(text, rf"[{_grouping(mark)}$€£\s]", "")
    return _floats(pc.replace_substring(without_blanks(bare), "\u2212", "-"), mark)


def _floats(text: pa.Array, mark: str) -> np.ndarray:
    text = text if mark == "." else pc.replace_substring(text, mark, ".")
    return np.array(text.cast(pa.float64()))


def _all_fit(text: pa.Array, mark: str) -> bool:
    point, sign, currency = re.escape(mark), "[-+\u2212]", "[ \u00a0]*[$€£][ \u00a0]*"
    whole = rf"(\d+|[1-9]\d{{0,2}}([{_grouping(mark)}]\d{{3}})+)"
    digits = rf"({whole}({point}\d*)?|{point}\d+)([eE]{sign}?\d+)?|(?i:inf|infinity)"
    number = rf"^({sign}?({currency})?|{currency}{sign})({digits})({currency})?$"
    return pc.all(pc.match_substring_regex(without_blanks(text), number), min_count=0).as_py()


def _grouping(mark: str) -> str:
    return ",.".replace(mark, "") + _SPACES


def _any_holds(text: pa.Array, pattern: str) -> bool:
    return pc.any(pc.match_substring_regex(text, pattern), min_count=0).as_py()
