"""What each covariate is, and the encodings that estimators need."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from catebench.core.errors import InputError
from catebench.data.columns import as_numbers, find_column

MAX_LEVELS = 1_000
# Digits with what people type around them: 1,234 or $5 or 12% or <5 or (3).
_NUMBER_LIKE = re.compile(r"[-+\u2212(<>$€£\s]*[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?[-+%)$€£\s]*")
_DATE_LIKE = re.compile(r"\d{1,4}([-/.])\w{1,3}\1\d{2,4}\b")


@dataclass(frozen=True)
class Covariate:
    name: Any
    levels: tuple[str, ...] | None  # None for a number
    median: float = 0.0
    has_missing: bool = False

    @classmethod
    def of(cls, column: pd.Series) -> "Covariate":
        if (levels := _levels(column)) is not None:
            return cls(column.name, levels, has_missing=bool(_text(column).isna().any()))
        values = _numbers(column)
        missing = np.isnan(values)
        median = 0.0 if missing.all() else float(np.median(values[~missing]))
        return cls(column.name, None, median, bool(missing.any()))

    def read(self, column: pd.Series) -> np.ndarray | pd.Categorical:
        if self.levels is None:
            return _numbers(column)
        if isinstance(column.dtype, pd.CategoricalDtype) and (
            tuple(column.cat.categories) == self.levels
        ):
            return column.array
        levels = pd.Index(self.levels, dtype=str)
        return pd.Categorical.from_codes(levels.get_indexer(_text(column)), levels)


@dataclass(frozen=True)
class Schema:
    """The covariates of a sample, by name. Its methods accept any frame that has them."""

    covariates: tuple[Covariate, ...]

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "Schema":
        return cls(tuple(Covariate.of(frame[name]) for name in frame.columns))

    @property
    def names(self) -> list[Any]:
        return [covariate.name for covariate in self.covariates]

    @property
    def levels(self) -> np.ndarray:
        """The number of levels of each covariate, and 0 for a number."""
        return np.array([len(covariate.levels or ()) for covariate in self.covariates])

    def select(self, names: Iterable[Any]) -> "Schema":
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
        names, columns = [], []
        for covariate, values in zip(self.covariates, self.codes(frame).T, strict=True):
            if covariate.levels is None:
                names.append(str(covariate.name))
                columns.append(np.where(np.isnan(values), covariate.median, values))
            for code, level in enumerate(covariate.levels or ()):
                names.append(f"{covariate.name}={level}")
                columns.append(values == code)
            if covariate.has_missing:
                names.append(f"{covariate.name} missing")
                columns.append(np.isnan(values))
        return pd.DataFrame(np.column_stack(columns).astype(float), columns=names, copy=False)

    def matrix(self, frame: pd.DataFrame) -> np.ndarray:
        """`numeric`, as an array."""
        return self.numeric(frame).to_numpy(copy=True)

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


def _numbers(column: pd.Series) -> np.ndarray:
    if _is_date(column):
        column = (pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")) / pd.Timedelta("1D")
    elif not pd.api.types.is_numeric_dtype(column):
        column = _text(column)
    return as_numbers(column, "covariate")


def _is_date(column: pd.Series) -> bool:
    return pd.api.types.infer_dtype(column) in ("date", "datetime", "datetime64")


def _text(column: pd.Series) -> pd.Series:
    """Values as text without outer spaces; 1 and 1.0 are the same, and a blank is missing."""
    codes, values = pd.factorize(column)
    text = [f"{v:.15g}" if isinstance(v, float | bool) else str(v).strip() for v in values]
    spelled = np.array(
        [*(unicodedata.normalize("NFC", value) or None for value in text), None], dtype=object
    )
    return pd.Series(spelled[codes], name=column.name, dtype=object)


def _levels(column: pd.Series) -> tuple[str, ...] | None:
    """The levels of a category, or None for numbers, also where they are stored as text."""
    if pd.api.types.is_numeric_dtype(column) or _is_date(column):
        return None
    counts = _text(column).value_counts()
    if counts.empty:
        return None
    if not isinstance(column.dtype, pd.CategoricalDtype):
        looks_numeric = np.array([bool(_NUMBER_LIKE.fullmatch(value)) for value in counts.index])
        not_numbers = counts.index[pd.to_numeric(counts.index, errors="coerce").isna()]
        if not_numbers.empty:
            return None
        if np.mean([bool(_DATE_LIKE.match(value)) for value in counts.index]) >= 0.5:
            raise InputError(
                f"The covariate '{column.name}' looks like dates in no one spelling, such as "
                f"'{counts.index[-1]}'. Convert it to dates, or name it in data.categorical."
            )
        if max(looks_numeric.mean(), counts[looks_numeric].sum() / counts.sum()) >= 0.5:
            raise InputError(
                f"The covariate '{column.name}' looks numeric, but holds '{not_numbers[0]}'. "
                "Correct that value, declare it in data.missing, or, if the column is a "
                "category, name it in data.categorical (in Python, give it the category dtype)."
            )
    if len(counts) > MAX_LEVELS:
        raise InputError(
            f"The covariate '{column.name}' has {len(counts):,} levels; the limit is "
            f"{MAX_LEVELS:,}. Group its levels, or leave it out if it is an id."
        )
    return tuple(sorted(counts.index))
