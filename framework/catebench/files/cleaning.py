"""Give each column its type, its missing values and its labels."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from catebench.core.errors import InputError
from catebench.data.levels import is_like_ids, level_text
from catebench.data.values import is_time, plainly_stored
from catebench.files import labels, spelling
from catebench.files.missing import without_missing
from catebench.files.source import Table
from catebench.files.times import times
from catebench.files.usage import Usage

_MANY_TIMES = 50  # levels, from which a category of dates is taken for dates


@dataclass(eq=False)
class Cleaning:
    """Cleans a table's columns in place. A doubt stops the run only if the column is in use."""

    table: Table
    usage: Usage
    codes: dict[Any, list[Any]]  # for missing, by column
    arms: dict[str, Any]  # `treated`, `control` and `arms`, where given; a code becomes its label
    decimal: str | None = None
    usual_mark: str | None = None
    dayfirst: bool | None = None
    keeps_non_answers: bool = False
    doubts: dict[Any, InputError] = field(default_factory=dict)  # about the spare columns

    def run(self) -> None:
        columns = self.table.columns
        for name in list(columns):
            with self._noting_doubts(name):
                columns[name] = self._stored(columns.pop(name).rename(name))
        ambiguous: dict[Any, dict[str, np.ndarray]] = {}
        for name in list(columns):
            with self._noting_doubts(name):
                ambiguous |= self._read_text(name)
        # The columns that fit one decimal mark only settle it, and those in use come first.
        marks = self.table.marks
        shown = {marks[name] for name in self.usage.used if name in marks} or set(marks.values())
        shown = shown or set(filter(None, [self.usual_mark]))
        for name, found in ambiguous.items():
            with self._noting_doubts(name):
                self._set_numbers(name, _settled(columns[name], found, shown))
        for name in list(columns):
            with self._noting_doubts(name):
                self._apply_labels(name)
            if name in self.usage.categories:
                columns[name] = _as_category(columns[name])

    @contextmanager
    def _noting_doubts(self, name: Any) -> Iterator[None]:
        try:
            yield
        except (ValueError, TypeError, OverflowError) as error:
            doubt = error
            if not isinstance(doubt, InputError):
                doubt = InputError(f"Cannot read the column '{name}': {error}")
            if name in self.usage.used:
                raise doubt from None
            self.doubts[name] = doubt

    def _stored(self, column: pd.Series) -> pd.Series:
        name = column.name
        codes = self.codes[name]
        codes = codes + labels.labelled_as(self.table.value_labels.get(name, {}), codes)
        column = without_missing(plainly_stored(column), codes)
        if isinstance(column.dtype, pd.CategoricalDtype) and not self._is_as_written(name):
            # R and pandas make a category of any text, names and dates included.
            levels = plainly_stored(pd.Series(column.cat.remove_unused_categories().cat.categories))
            are_times = len(levels) > _MANY_TIMES and self._are_times(levels.rename(name))
            if are_times or is_like_ids(len(levels), column.count()):
                return without_missing(plainly_stored(column.astype(object)), codes)
        return column

    def _are_times(self, values: pd.Series) -> bool:
        return is_time(values) or times(values.astype(str), self.dayfirst) is not None

    def _is_as_written(self, name: Any) -> bool:
        # 007 is not 7, and long ids do not fit a float.
        return name in self.usage.ids or name in self.usage.categories

    def _read_text(self, name: Any) -> dict[Any, dict[str, np.ndarray]]:
        """Make numbers or times of a column of text. Numbers with two readings are returned."""
        column = self.table.columns[name]
        if column.dtype != object and not isinstance(column.dtype, pd.StringDtype):
            return {}
        found = {}
        if not self._is_as_written(name):
            text = column.mask(_is_number(column)).astype(str)
            found = spelling.readings(pa.array(text), self.decimal)
        if spelling.is_ambiguous(found):
            return {name: found}
        if found:
            self.table.marks.update({name: min(found)} if len(found) == 1 else {})
            self._set_numbers(name, found.popitem()[1])
            return {}
        if column.dtype == object:
            column = self.table.columns[name] = column.map(level_text, "ignore").astype(str)
        # Arms such as "3 days" and "6 days" are named as they are written.
        if self._is_as_written(name) or name == self.usage.roles.get("treatment"):
            return {}
        parsed = times(column, self.dayfirst)
        # A condition such as slot == '08:00' needs the text.
        if parsed is not None and not (parsed.dtype.kind == "m" and name in self.usage.as_text):
            self.table.columns[name] = without_missing(parsed, self.codes[name])
        return {}

    def _set_numbers(self, name: Any, numbers: np.ndarray) -> None:
        cells = self.table.columns[name]
        if (is_number := _is_number(cells)).any():
            numbers = np.where(is_number, cells.where(is_number).astype(float), numbers)
        column = pd.Series(numbers, name=name, copy=False)
        self.table.columns[name] = without_missing(column, self.codes[name])

    def _apply_labels(self, name: Any) -> None:
        columns, usage = self.table.columns, self.usage
        if not (value_labels := self.table.value_labels.get(name)):
            return
        column = columns[name]
        if names := labels.level_names(column, value_labels):
            is_free = name not in usage.roles.values() and name not in usage.as_codes
            is_asked_for = name in usage.categories or name in usage.as_text
            # A treatment that nobody has declared yet must not lose what its labels say.
            is_swapped = name not in usage.used and labels.are_arms_swapped(names)
            if name == usage.roles.get("treatment"):
                columns[name], self.arms = labels.labelled_treatment(column, names, self.arms)
            elif is_free and (len(names) > 2 or is_asked_for or is_swapped):
                columns[name] = labels.as_category(column, names)
        if not self.keeps_non_answers:
            labels.refuse_non_answers(column, value_labels)


def _is_number(column: pd.Series) -> np.ndarray:
    """The cells of a spreadsheet's column that are numbers already, among cells of text."""
    if column.dtype != object:
        return np.zeros(len(column), dtype=bool)
    return np.array([isinstance(cell, Real) for cell in column])


def _settled(text: pd.Series, found: dict[str, np.ndarray], shown: set[str]) -> np.ndarray:
    if len(shown) == 1:
        return found[min(shown)]
    example = text[np.abs(found["."] - found[","]) > 0].iloc[0]
    raise InputError(
        f"In '{text.name}', {example} can hold a decimal mark or a thousands separator. "
        """Set data.decimal=. or "data.decimal=','"."""
    )


def _as_category(column: pd.Series) -> pd.Series:
    """Codes are in the order of their numbers, whether they were stored as text or not."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column
    column = column.astype("category")
    levels = column.cat.categories
    numbers = pd.to_numeric(levels, errors="coerce")
    return column if numbers.hasnans else column.cat.reorder_categories(levels[numbers.argsort()])
