"""What each covariate is, and the encodings that estimators need."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from catebench.core.errors import InputError
from catebench.data.columns import as_numbers, find_column
from catebench.data.levels import (
    MAX_LEVELS,
    as_levels,
    count_spellings,
    group_spellings,
    is_like_ids,
)
from catebench.data.values import is_time, plainly_stored

# Digits with what people type around them: 1,234 or $5 or 12% or <5 or (3).
_NUMBER_LIKE = re.compile(r"[-+\u2212(<>$€£\s]*[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?[-+%)$€£\s]*")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME_LIKE = re.compile(
    rf"\d{{1,4}}([-/.])\w{{1,3}}\1\d{{2,4}}(\b|T)|\d+:\d\d(:\d\d)?( ?[ap]m)?$"
    rf"|(\d\d?\w* ?{_MONTH}|{_MONTH} \d\d?\w*),? ?\d{{4}}|\d{{4}}年\d+月\d+",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Covariate:
    name: Any
    levels: tuple[str, ...] | None  # None for a number
    median: float = 0.0
    has_missing: bool = False
    merged: tuple[tuple[str, ...], ...] = ()  # a level, then its other spellings in the data

    @classmethod
    def of(cls, column: pd.Series) -> Covariate:
        column = plainly_stored(column)
        if counts := _level_counts(column):
            spellings = group_spellings(counts)
            if not isinstance(column.dtype, pd.CategoricalDtype):
                spellings.sort()
            return cls(
                column.name,
                tuple(group[0] for group in spellings),
                has_missing=counts.total() < len(column),
                merged=tuple(group for group in spellings if len(group) > 1),
            )
        values = as_numbers(column, "covariate")
        missing = np.isnan(values)
        median = 0.0 if missing.all() else float(np.median(values[~missing]))
        return cls(column.name, None, median, bool(missing.any()))

    def read(self, column: pd.Series) -> np.ndarray | pd.Categorical:
        if self.levels is None:
            return as_numbers(column, "covariate")
        if isinstance(column.dtype, pd.CategoricalDtype) and (
            tuple(column.cat.categories) == self.levels
        ):
            return column.array.as_unordered()
        return as_levels(column, self.levels)


@dataclass(frozen=True)
class Schema:
    """The covariates of a sample, by name. Its methods accept any frame that has them."""

    covariates: tuple[Covariate, ...]

    @classmethod
    def of(cls, frame: pd.DataFrame) -> Schema:
        return cls(tuple(Covariate.of(frame[name]) for name in frame.columns))

    @property
    def names(self) -> list[Any]:
        return [covariate.name for covariate in self.covariates]

    @property
    def levels(self) -> np.ndarray:
        """The number of levels of each covariate, and 0 for a number."""
        return np.array([len(covariate.levels or ()) for covariate in self.covariates])

    def select(self, names: Iterable[Any]) -> Schema:
        by_name = dict(zip(self.names, self.covariates, strict=True))
        return Schema(tuple(by_name[name] for name in names))

    def align(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The covariates in training order, as floats and categories. A new level is missing."""
        return pd.DataFrame(dict(zip(self.names, self._read(frame), strict=True)))

    def codes(self, frame: pd.DataFrame) -> np.ndarray:
        """A float matrix, with NaN for missing and a category as its level's number."""
        if self._is_all_floats(frame):
            return np.array(frame, order="F")
        matrix = np.empty((len(frame), len(self.covariates)), order="F")
        for index, values in enumerate(self._read(frame)):
            if isinstance(values, pd.Categorical):
                values = np.where(values.codes < 0, np.nan, values.codes)
            matrix[:, index] = values
        return matrix

    def numeric(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Numeric and complete: a dummy per level, and the median plus a dummy for missing."""
        names, matrix = self._numeric(frame)
        return pd.DataFrame(matrix, columns=names, copy=False)

    def matrix(self, frame: pd.DataFrame) -> np.ndarray:
        """`numeric`, as an array."""
        return self._numeric(frame)[1]

    def _numeric(self, frame: pd.DataFrame) -> tuple[list[str], np.ndarray]:
        names, columns = [], []
        for covariate, values in zip(self.covariates, self.codes(frame).T, strict=True):
            if covariate.levels is None:
                names.append(str(covariate.name))
                gaps = np.isnan(values)
                columns.append(np.where(gaps, covariate.median, values) if gaps.any() else values)
            for code, level in enumerate(covariate.levels or ()):
                names.append(f"{covariate.name}={level}")
                columns.append(values == code)
            if covariate.has_missing:
                names.append(f"{covariate.name} missing")
                columns.append(np.isnan(values))
        return names, np.column_stack(columns).astype(float, copy=False)

    def _is_all_floats(self, frame: pd.DataFrame) -> bool:
        """Whether the frame needs no reading, which takes long for many columns."""
        is_plain = isinstance(frame, pd.DataFrame) and list(frame.columns) == self.names
        return (
            is_plain
            and not self.levels.any()
            and set(frame.dtypes) == {np.dtype(float)}
            and not np.isinf(frame.to_numpy()).any()
        )

    def _read(self, frame: pd.DataFrame) -> list[np.ndarray | pd.Categorical]:
        if not isinstance(frame, pd.DataFrame):
            raise InputError("Columns are matched by name, so pass a pandas DataFrame.")
        names = self.names
        if list(frame.columns) != names:
            names = [find_column(frame.columns, name, "covariate") for name in names]
        return [one.read(frame[name]) for one, name in zip(self.covariates, names, strict=True)]


def _level_counts(column: pd.Series) -> Counter[str] | None:
    """The rows with each spelling of a category, or None for numbers, also as text."""
    if pd.api.types.is_numeric_dtype(column) or is_time(column):
        return None
    counts = count_spellings(column)
    if not isinstance(column.dtype, pd.CategoricalDtype):
        texts = pd.Index(list(counts), dtype=object)
        not_numbers = texts[pd.to_numeric(texts, errors="coerce").isna()]
        if not_numbers.empty:
            return None
        _check_is_category(column.name, counts, not_numbers)
    if len(counts) > MAX_LEVELS and (levels := len(group_spellings(counts))) > MAX_LEVELS:
        raise InputError(
            f"The covariate '{column.name}' has {levels:,} levels; the limit is "
            f"{MAX_LEVELS:,}. Group its levels, or leave it out if it is an id."
        )
    return counts


def _check_is_category(name: Any, counts: Counter[str], not_numbers: pd.Index) -> None:
    """Refuse text that is more likely spoilt dates, spoilt numbers or ids."""
    otherwise = "or, if the column is a category, name it in data.categorical."
    no_times = [text for text in counts if not _TIME_LIKE.match(text)]
    if len(no_times) <= len(counts) / 2:
        raise InputError(
            f"The covariate '{name}' looks like dates or times, but holds '{no_times[0]}'. "
            f"Correct that value, declare it in data.missing, {otherwise}"
            if no_times
            else f"The covariate '{name}' looks like dates or times, such as '{not_numbers[0]}', "
            f"but not all are valid and in one spelling. Convert them to dates, {otherwise}"
        )
    numeric = [count for text, count in counts.items() if _NUMBER_LIKE.fullmatch(text)]
    if max(len(numeric) / len(counts), sum(numeric) / counts.total()) >= 0.5:
        raise InputError(
            f"The covariate '{name}' looks numeric, but holds '{not_numbers[0]}'. "
            f"Correct that value, declare it in data.missing, {otherwise}"
        )
    if is_like_ids(levels := len(group_spellings(counts)), counts.total()):
        raise InputError(
            f"The covariate '{name}' has {levels:,} levels in {counts.total():,} rows, like an id "
            f"or free text. Leave it out, convert it to numbers, {otherwise}"
        )
