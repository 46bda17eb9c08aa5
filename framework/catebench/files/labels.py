"""What the value labels of Stata, SPSS and R's haven make of a column of codes."""

import re
from typing import Any

import pandas as pd

from catebench.core.errors import InputError
from catebench.data.arms import plain_arms
from catebench.data.levels import level_key

_NO_ANSWER = re.compile(
    r"refus|don.?t know|do not know|missing|not applicable|inapplicable|no answer|skip"
    r"|non.?interview",
    re.IGNORECASE,
)


def labelled_as(labels: dict[Any, str], declared: list[Any]) -> list[Any]:
    """The codes whose label is among the declared words."""
    words = {level_key(word) for word in declared if isinstance(word, str) and word != "negative"}
    return [code for code, label in labels.items() if level_key(label) in words]


def refuse_non_answers(column: pd.Series, labels: dict[Any, str]) -> None:
    codes = [code for code, label in labels.items() if _NO_ANSWER.search(str(label))]
    if present := [code for code in codes if (column == code).any()]:
        shown = ",".join(
            f"{code:.15g}" if isinstance(code, float) else str(code) for code in present
        )
        raise InputError(
            f"'{column.name}' holds codes labelled like '{labels[present[0]]}'. Declare them with "
            f"data.missing.{column.name}=[{shown}], or keep them as values with data.missing=[]."
        )


def level_names(column: pd.Series, labels: dict[Any, str]) -> dict[Any, str]:
    """The label of each code, in the codes' order, if every code has one."""
    codes = column.dropna().unique()
    if len(codes) > len(labels):
        return {}
    names = {code: str(labels.get(code, "")).strip() for code in sorted(codes)}
    return names if all(names.values()) else {}


def as_category(column: pd.Series, names: dict[Any, str]) -> pd.Series:
    """A scale whose inner points share a label, such as '..', keeps its numbers instead."""
    if len(set(map(level_key, names.values()))) < len(names):
        return column
    return column.map(names).astype(pd.CategoricalDtype(list(names.values())))


def are_arms_swapped(names: dict[Any, str]) -> bool:
    """Whether the codes say that one arm is the treated one, and the labels say the other."""
    by_code, by_label = plain_arms(names), plain_arms(names.values())
    return bool(by_code and by_label and by_label[0] != level_key(names[max(names)]))


def labelled_treatment(
    column: pd.Series, names: dict[Any, str], chosen: dict[str, Any]
) -> tuple[pd.Series, dict[str, Any]]:
    """The labels decide where they are plain or asked for; otherwise the codes do."""
    if not chosen and plain_arms(names) and not plain_arms(names.values()):
        return column, {}

    def labelled(value: Any) -> Any:
        return (
            list(map(labelled, value))
            if isinstance(value, list | tuple)
            else names.get(value, value)
        )

    return column.map(names), {key: labelled(value) for key, value in chosen.items()}
