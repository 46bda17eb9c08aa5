"""Give each column of a file its type, its missing values and its labels."""

import re
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from catebench import InputError, Study
from catebench.core.errors import require_choice
from catebench.data.columns import find_columns, plain_arms
from catebench.files import spelling
from catebench.files.layout import Table

_NO_ANSWER = re.compile(
    r"refus|don.?t know|do not know|missing|not applicable|inapplicable|no answer|skip"
    r"|non.?interview",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Cleaning:
    missing: Any = None  # codes, or a mapping from columns to codes; "negative" is every such one
    categorical: Any = None
    decimal: str | None = None
    dayfirst: bool | None = None


def clean(study: Study, table: Table, cleaning: Cleaning) -> Study:
    """A doubt about a column stops the run only if the study uses that column."""
    require_choice("data.decimal", cleaning.decimal, [".", ",", None])
    roles, frame = study.roles, study.frame
    used = {*roles.values(), *study.covariate_set("all")}
    frame = frame.loc[:, ~frame.columns.duplicated(keep=False)]
    categories = find_columns(frame, cleaning.categorical or [], "data.categorical", {})
    codes = _missing_codes(frame, cleaning.missing, roles)

    columns = {name: _without_blanks(frame[name], codes[name]) for name in frame}
    # An id stays as written: 007 is not 7, and long ids do not fit a float.
    kept_as_text = {roles.get("cluster"), *categories}
    text = {
        name: column.astype(str)
        for name, column in columns.items()
        if name not in kept_as_text and _holds_text(column)
    }
    columns |= _typed(text, used, cleaning, table.separator)
    columns = {name: _without_codes(column, codes[name]) for name, column in columns.items()}

    changes: dict[str, Any] = {}
    for name in used & set(table.labels):
        labels = table.labels[name]
        if cleaning.missing != []:
            _refuse_non_answers(columns[name], labels)
        is_labelled = columns[name].dropna().isin(list(labels)).all()
        if name == roles["treatment"] and is_labelled:
            columns[name], changes = _labelled_treatment(columns[name], labels, study)
        elif name not in roles.values() and is_labelled and columns[name].nunique() > 2:
            columns[name] = columns[name].map(labels).astype("category")
    for name in categories:
        columns[name] = columns[name].astype("category")
    return replace(study, frame=pd.DataFrame(columns), **changes)


def _missing_codes(
    frame: pd.DataFrame, declared: Any, roles: dict[str, Any]
) -> dict[Any, list[Any]]:
    codes: dict[Any, list[Any]] = {name: [] for name in frame}
    if not isinstance(declared, dict):
        # A code for the whole file passes over ids, where any number is as good as another.
        everywhere = [name for name in frame if name != roles.get("cluster")]
        return codes | dict.fromkeys(everywhere, _listed(declared))
    for pattern, values in declared.items():
        for name in find_columns(frame, pattern, "data.missing", {}):
            codes[name] = codes[name] + _listed(values)
    return codes


def _listed(values: Any) -> list[Any]:
    return [] if values is None else values if isinstance(values, list) else [values]


def _holds_text(column: pd.Series) -> bool:
    kind = pd.api.types.infer_dtype(column)
    return kind in ("string", "mixed", "mixed-integer") and column.notna().any()


def _without_blanks(column: pd.Series, codes: list[Any]) -> pd.Series:
    if not _holds_text(column):
        return column
    if pd.api.types.infer_dtype(column) == "string":
        text = column.astype(str).str.strip()
        return text.mask(text.str.fullmatch(spelling.MISSING) | text.isin(list(map(str, codes))))
    # A spreadsheet column of numbers or dates, with some cells of text.
    is_text = column.map(lambda cell: isinstance(cell, str))
    return column.mask(is_text, _without_blanks(column[is_text], codes)).infer_objects()


def _without_codes(column: pd.Series, codes: list[Any]) -> pd.Series:
    if not codes:
        return column
    is_code = column.isin(codes)
    if "negative" in codes and pd.api.types.is_numeric_dtype(column):
        is_code |= column < 0
    return column.mask(is_code)


def _typed(
    text: dict[Any, pd.Series], used: set[Any], cleaning: Cleaning, separator: str | None
) -> dict[Any, pd.Series]:
    """Numbers and dates. The columns that fit one decimal mark only settle it for the others."""
    marks = [cleaning.decimal] if cleaning.decimal else [".", ","]
    readings = {
        name: {mark: read for mark in marks if (read := spelling.numbers(column, mark)) is not None}
        for name, column in text.items()
    }
    shown = {next(iter(reading)) for reading in readings.values() if len(reading) == 1}
    shown = shown or ({"."} if separator == "," else set())
    typed = {}
    for name, reading in readings.items():
        if not reading:
            parsed = spelling.dates(text[name], cleaning.dayfirst, strict=name in used)
            typed[name] = text[name] if parsed is None else parsed
        elif len(reading) == 1 or reading["."].equals(reading[","]):
            typed[name] = next(iter(reading.values()))
        elif len(shown) == 1:
            typed[name] = reading[min(shown)]
        elif name in used:
            example = text[name][reading["."].ne(reading[","]) & text[name].notna()].iloc[0]
            raise InputError(
                f"In '{name}', {example} can hold a decimal mark or a thousands separator. "
                """Set data.decimal=. or "data.decimal=','"."""
            )
    return typed


def _refuse_non_answers(column: pd.Series, labels: dict[Any, str]) -> None:
    codes = [code for code, label in labels.items() if _NO_ANSWER.search(str(label))]
    if present := [code for code in codes if (column == code).any()]:
        listed = ",".join(f"{code:g}" if isinstance(code, float) else str(code) for code in present)
        raise InputError(
            f"'{column.name}' holds codes labelled like '{labels[present[0]]}'. Declare them with "
            f"data.missing.{column.name}=[{listed}], or keep them as values with data.missing=[]."
        )


def _labelled_treatment(
    column: pd.Series, labels: dict[Any, str], study: Study
) -> tuple[pd.Series, dict[str, Any]]:
    """The labels decide where they are plain or asked for; otherwise the codes do."""
    chosen = {"treated": study.treated, "control": study.control}
    by_label = column.map(labels)
    if all(value is None for value in chosen.values()):
        is_coded = plain_arms(column.dropna().unique()) and not plain_arms(
            by_label.dropna().unique()
        )
        return (column if is_coded else by_label), {}
    return by_label, {key: labels.get(value, value) for key, value in chosen.items()}
