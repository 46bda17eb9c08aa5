"""From a path or a frame, and the `data.` keys, to a cleaned frame or a study."""

import re
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from catebench.core.errors import InputError, unknown
from catebench.data.columns import find_column
from catebench.data.study import Study
from catebench.data.validation import check_size
from catebench.files.cleaning import Cleaning, clean
from catebench.files.layout import Layout, Table
from catebench.files.reading import read_table

PERSON = "person (row of the file)"


def load_study(path: Any = None, study: str | None = None, **keys: Any) -> Study:
    """A study from a path, a pandas frame or a polars frame, and any of the `data.` keys."""
    given = ["path", "missing", "categorical", "wide", "period", "separator", "decimal"]
    given += ["dayfirst", "encoding", "sheet"]
    settings = {key: value for key, value in (keys | {"path": path}).items() if value is not None}
    if study is not None:
        stored = _read_study(
            Path(study).expanduser(), [*given, *(f.name for f in fields(Study)[1:])]
        )
        for key, value in stored.items():
            both = isinstance(value, dict) and isinstance(settings.get(key), dict)
            settings[key] = value | settings[key] if both else settings.get(key, value)
    options: dict[str, Any] = {key: settings.pop(key, None) for key in given}
    if options["path"] is None:
        raise InputError("data.path is required. Add data.path=FILE.")

    source = options["path"]
    layout = Layout(
        tuple(str(settings[key]) for key in ("treatment", "outcome") if key in settings),
        **{key: options[key] for key in ("separator", "encoding", "sheet")},
    )
    if isinstance(source, str | Path):
        table = read_table(Path(source).expanduser(), layout)
        settings.setdefault("title", Path(source).name)
    else:
        frame = source if isinstance(source, pd.DataFrame) else source.to_pandas()
        table = Table(frame.reset_index(drop=True))
    described = Study(table.frame, **settings)
    if options["wide"] is not None:
        described, origins = _lengthen(described, options["wide"], options["period"] or "period")
        labels = {new: table.labels[old] for new, old in origins.items() if old in table.labels}
        table = replace(table, labels={**table.labels, **labels})
    keys = ("missing", "categorical", "decimal", "dayfirst")
    return clean(described, table, Cleaning(**{key: options[key] for key in keys}))


def _read_study(path: Path, known: list[str]) -> dict[str, Any]:
    try:
        # Of YAML's words for true and false, only those two count: `y` and `no` can name columns.
        settings = yaml.load(path.read_bytes(), _Loader)
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"Cannot read data.study '{path}': {error}") from error
    if not isinstance(settings, dict):
        raise InputError(f"'{path}' must hold keys and values, such as `outcome: earnings`.")
    for key in settings:
        if key not in known:
            raise unknown(f"key in '{path.name}':", key, known)
    if "path" in settings:
        settings["path"] = path.parent / Path(str(settings["path"])).expanduser()
    return settings


class _Loader(yaml.SafeLoader):
    def construct_switch(self, node: yaml.ScalarNode) -> bool | str:
        word = str(node.value)
        return word.lower() == "true" if word.lower() in ("true", "false") else word


_Loader.add_constructor("tag:yaml.org,2002:bool", _Loader.construct_switch)


def _lengthen(study: Study, stems: Any, period: str) -> tuple[Study, dict[str, Any]]:
    """A row per person and period, from columns such as earn1 to earn7; and each stem's first."""
    frame, series = study.frame, {}
    for stem in map(str, stems if isinstance(stems, list) else [stems]):
        pattern = re.compile(re.escape(stem) + r"_?(\d+)", re.IGNORECASE)
        found = [(pattern.fullmatch(str(name)), name) for name in frame.columns]
        series[stem] = {
            int(match[1]): find_column(frame.columns, name) for match, name in found if match
        }
        if not series[stem]:
            raise InputError(f"No columns such as {stem}1 or {stem}_1 exist. Check data.wide.")
    for name in (*series, period):
        if name.casefold() in {str(column).casefold() for column in frame.columns}:
            raise InputError(f"A column '{name}' exists already. Rename it, or change data.period.")
    periods = sorted({number for columns in series.values() for number in columns})
    check_size(len(frame) * len(periods), 1)
    fixed = frame.drop(columns=[name for columns in series.values() for name in columns.values()])
    person = np.repeat(np.arange(len(frame)), len(periods))
    long = fixed.iloc[person].reset_index(drop=True)
    long[period] = np.tile(periods, len(frame))
    for stem, columns in series.items():
        block = (
            frame[list(columns.values())].set_axis(list(columns), axis=1).reindex(columns=periods)
        )
        long[stem] = pd.Series(block.to_numpy().ravel()).infer_objects()
    if study.cluster is None:
        long[PERSON] = person
    origins = {stem: next(iter(columns.values())) for stem, columns in series.items()}
    return replace(study, frame=long, cluster=study.cluster or PERSON), origins


def read(path: Any = None, **keys: Any) -> pd.DataFrame:
    """The cleaned frame."""
    return load_study(path, **keys).frame
