"""The levels of a category: their text, their order, and the spellings that are one level."""

import unicodedata
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

MAX_LEVELS = 1_000
# Fixed-width exports and web pages leave these behind.
_INVISIBLE = dict.fromkeys(map(ord, "\0\u200b\ufeff"))


def level_text(value: Any) -> str:
    """Without outer spaces; 1 and 1.0 are the same."""
    text = f"{value:.15g}" if isinstance(value, float | bool) else str(value)
    return unicodedata.normalize("NFC", text.translate(_INVISIBLE).strip())


def level_key(value: Any) -> str:
    """The same for two values that differ only in letter case or spaces."""
    return "".join(level_text(value).split()).casefold()


def count_spellings(column: pd.Series) -> Counter[str]:
    """The rows with each text, in the order of a category's levels. A blank is missing."""
    counts: Counter[str] = Counter()
    for value, count in column.value_counts(sort=False).items():
        if count and (text := level_text(value)):
            counts[text] += count
    return counts


def group_spellings(counts: Counter[str]) -> list[tuple[str, ...]]:
    """Each level's spellings. The most frequent comes first, and names the level."""
    groups: dict[str, list[str]] = {}
    for text in counts:
        groups.setdefault(level_key(text), []).append(text)
    return [tuple(sorted(group, key=lambda s: (-counts[s], s))) for group in groups.values()]


def as_levels(column: pd.Series, levels: tuple[str, ...]) -> pd.Categorical:
    """The column as a category with these levels. Any other value is missing."""
    position = {level_key(level): index for index, level in enumerate(levels)}
    codes, values = pd.factorize(column)
    found = np.array([*(position.get(level_key(value), -1) for value in values), -1])
    return pd.Categorical.from_codes(found[codes], pd.Index(levels, dtype=str))


def is_like_ids(levels: int, rows: int) -> bool:
    """Whether most levels have a single row, as names do. Matched pairs have two each."""
    return levels > max(10, 0.6 * rows)


def describe_merge(spellings: tuple[str, ...]) -> str:
    level, *others = map(repr, spellings)  # repr shows a space that does not break.
    return f"{' and '.join(others)} {'is' if len(others) == 1 else 'are'} read as {level}"
