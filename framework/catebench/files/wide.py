"""A wide panel, with columns such as earn1 to earn7, as a row per person and period."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from catebench.core.errors import InputError
from catebench.data.columns import find_column, plain_name
from catebench.files.source import Source, Table, check_table_size

PERSON = "person (row of the file)"


def lengthened(source: Source, stems: list[Any], period: str, with_person: bool) -> Source:
    """The source with a column for each stem, one for the period and, if asked for, `PERSON`."""
    series = {str(stem): _series(source.names, str(stem)) for stem in stems}
    for name in (*series, period):
        if plain_name(name) in map(plain_name, source.names):
            raise InputError(f"A column '{name}' exists already. Rename it, or change data.period.")
    periods = sorted({number for columns in series.values() for number in columns})
    stacked = [name for columns in series.values() for name in columns.values()]

    def stored(names: Collection[Any]) -> list[Any]:
        given = [name for name in names if name not in (period, PERSON)]
        return [part for name in given for part in series.get(name, {0: name}).values()]

    def read(names: list[Any], as_written: Collection[Any]) -> Table:
        wide = source.read(stored(names) or stacked[:1], stored(as_written))
        people = len(next(iter(wide.columns.values())))
        check_table_size(people * len(periods), len(names))
        person = np.repeat(np.arange(people), len(periods))
        long = replace(wide, columns={})
        for name in names:
            if name in (period, PERSON):
                values = person if name == PERSON else np.tile(periods, people)
                long.columns[name] = pd.Series(values)
            elif name in series:
                long.columns[name] = _stacked(wide, series[name], periods)
                for labels in (long.value_labels, long.variable_labels):
                    if (first := next(iter(series[name].values()))) in labels:
                        labels[name] = labels[first]  # type: ignore[assignment]
            else:
                long.columns[name] = wide.columns[name].iloc[person].reset_index(drop=True)
        return long

    fixed = [name for name in source.names if name not in stacked]
    return replace(source, names=[*fixed, period, *series, *[PERSON] * with_person], read=read)


def _series(names: list[Any], stem: str) -> dict[int, Any]:
    pattern = re.compile(re.escape(stem) + r"_?(\d+)", re.IGNORECASE)
    columns: dict[int, Any] = {}
    for name in names:
        if match := pattern.fullmatch(str(name).strip()):
            other = columns.setdefault(int(match[1]), find_column(names, name))
            if other != name:
                raise InputError(f"'{other}' and '{name}' are for the same period. Rename one.")
    if not columns:
        raise InputError(f"No columns such as {stem}1 or {stem}_1 exist. Check data.wide.")
    return columns


def _stacked(wide: Table, names: dict[int, Any], periods: list[int]) -> pd.Series:
    parts = {number: wide.columns[name] for number, name in names.items()}
    first = next(iter(parts.values()))
    absent = first.iloc[:0].reindex(first.index)
    by_period = pd.concat([parts.get(number, absent) for number in periods])
    order = np.arange(len(by_period)).reshape(len(periods), -1).T.ravel()
    return by_period.iloc[order].reset_index(drop=True)
