"""From a path or a frame, and the `data.` keys, to a study or a cleaned frame."""

import fnmatch
import os
import warnings
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import pandas as pd

from catebench.core.errors import InputError, require_choice, unknown
from catebench.data import levels
from catebench.data.columns import find_column, listed, plain_name
from catebench.data.schema import Schema
from catebench.data.study import Study
from catebench.files.cleaning import Cleaning
from catebench.files.formats.frames import open_frame
from catebench.files.layout import Layout
from catebench.files.missing import missing_codes, needs_text
from catebench.files.reading import open_file, read_readable
from catebench.files.source import Source
from catebench.files.study_file import with_study_file
from catebench.files.usage import Usage
from catebench.files.wide import PERSON, lengthened


@dataclass(frozen=True)
class _Options:
    """The keys that say how to read. The others are the fields of a study."""

    path: Any = None
    missing: Any = None
    categorical: Any = None
    wide: Any = None
    period: str = "period"
    separator: str | None = None
    decimal: str | None = None
    dayfirst: bool | None = None
    encoding: str | None = None
    sheet: str | None = None


def load_study(path: Any = None, **keys: Any) -> Study:
    """A study from a path, a pandas frame or a polars frame, and any of the `data.` keys.

    Its frame has the columns in use and, from a small source, the others that can be read.
    """
    options, settings = _settings(keys | {"path": path})
    source = _open(options, settings)
    _ = Study(pd.DataFrame(columns=source.names), **settings).roles  # It names what is lacking.
    cleaning = _cleaned(source, options, settings, with_spare=source.is_small)
    frame, labels = _frame(source, cleaning), dict(cleaning.table.variable_labels)
    for name, text in settings.get("labels", {}).items():
        labels[find_column(source.names, name, "column in data.labels:")] = text
    settings["labels"] = {name: text for name, text in labels.items() if name in frame}
    return Study(frame, **settings | cleaning.arms)


def read(
    path: Any = None,
    *,
    missing: Any = None,
    categorical: Any = None,
    wide: Any = None,
    period: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    study: str | os.PathLike[str] | None = None,
    **roles: Any,
) -> pd.DataFrame:
    """Read a data file into a frame, cleaned as for an analysis.

    Numbers, dates and durations get their types, blanks and declared codes become missing,
    labelled codes become categories, and levels that differ only in case or spaces become one.

    Args:
        path: A text, Excel, Parquet, Stata, SAS, SPSS or R file, or a pandas or polars frame.
        missing: Codes for missing: a list for all columns, or a dict of lists by column or
            pattern. "negative" stands for every negative number.
        categorical: Columns to read as categories, whatever they hold.
        wide: The stems of a wide panel: ["earn"] turns earn1 to earn7 into a row per person and
            period. Without a `cluster`, a column that numbers the people is added.
        period: The name for that panel's column of periods; "period" by default.
        decimal: "." or ",", where the numbers leave the decimal mark in doubt.
        dayfirst: Whether 01/02/2024 is in February, where the dates leave it in doubt.
        separator: What separates the fields of a text file. By default the file shows it.
        encoding: The encoding of text that is not UTF-8, UTF-16 or Windows-1252.
        sheet: The sheet of a spreadsheet, or the object of an R workspace.
        study: A YAML file that holds any of the other arguments.
        **roles: Optionally `outcome`, `treatment`, `covariates`, `cluster` and the other keys of
            a study. The first two help to find the header, ids stay as they are written, and
            with `covariates` only the columns in use are read.

    Returns:
        The cleaned frame, with all rows of the file in their order.

    Raises:
        InputError: If the file, or a column with a role, cannot be read beyond doubt. Any other
            such column gives a warning, and is left as it is or left out.
    """
    given = {key: value for key, value in locals().items() if key != "roles"}
    options, settings = _settings(given | roles)
    source = _open(options, settings)
    cleaning = _cleaned(source, options, settings, with_spare="covariates" not in settings)
    notes = [str(doubt) for doubt in cleaning.doubts.values()]
    columns = cleaning.table.columns
    if "covariates" not in settings:
        shared = dict.fromkeys(name for name in source.names if source.names.count(name) > 1)
        notes += [f"Several columns are named '{name}', and are left out." for name in shared]
    for name in columns:
        if name not in cleaning.usage.ids and not pd.api.types.is_numeric_dtype(columns[name]):
            columns[name], merges = _with_one_spelling(columns[name])
            notes += [f"In '{name}', {merge}." for merge in merges]
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return _frame(source, cleaning)


def read_covariates(path: Any, schema: Schema, cluster: Any, keys: dict[str, Any]) -> pd.DataFrame:
    """New rows' covariates, and their `cluster` if they have it, read as the study's were.

    Of the study's `keys`, those that say what a value means apply.
    """
    given, _ = _settings(
        {key: value for key, value in keys.items() if key not in ("name", "frame")} | {"path": path}
    )
    options = replace(given, separator=None, sheet=None, wide=None)
    names = tuple(map(str, schema.names[:2]))
    source = _open(
        options, {"treatment": names[0], "outcome": names[-1], "covariates": schema.names}
    )
    known = set(map(plain_name, source.names))
    if stems := [s for s in listed(given.wide) if s in schema.names and plain_name(s) not in known]:
        source = lengthened(source, stems, options.period, False)
    lacking = [
        str(name) for name in schema.names if plain_name(name) not in map(plain_name, source.names)
    ]
    if lacking:
        raise InputError(f"The new rows lack the covariates {', '.join(lacking)}. Add them.")
    if isinstance(missing := options.missing, dict):
        missing = {
            k: v for k, v in missing.items() if fnmatch.filter(known, plain_name(k)) or k == "all"
        }
    settings = {
        "covariates": schema.names,
        "curves": [c.name for c in schema.covariates if not c.levels],
    }
    settings |= {"cluster": cluster} if cluster is not None and plain_name(cluster) in known else {}
    categories = [covariate.name for covariate in schema.covariates if covariate.levels]
    options = replace(options, missing=missing, categorical=categories)
    return _frame(source, _cleaned(source, options, settings, with_spare=False))


def _settings(keys: dict[str, Any]) -> tuple[_Options, dict[str, Any]]:
    own = [field.name for field in fields(_Options)]
    known = [*own, *(field.name for field in fields(Study) if field.name != "frame")]
    settings = {key: value for key, value in keys.items() if value is not None}
    if stored := settings.pop("study", None):
        settings = with_study_file(settings, Path(stored).expanduser(), known)
    for key in settings:
        if key not in known:
            raise unknown("key of the data:", key, [*known, "study"])
    settings = {key: value for key, value in settings.items() if value is not None}
    options = _Options(**{key: settings.pop(key) for key in own if key in settings})
    if options.path is None:
        raise InputError("data.path is required. Add data.path=FILE.")
    require_choice("data.decimal", options.decimal, [".", ",", None])
    if _is_path(options.path):
        settings.setdefault("title", Path(str(options.path)).name)
    if options.wide is not None:
        settings.setdefault("cluster", PERSON)
    return options, settings


def _is_path(given: Any) -> bool:
    return isinstance(given, str | int | os.PathLike)  # To Hydra, a file named 2024 is a number.


def _open(options: _Options, settings: dict[str, Any]) -> Source:
    if _is_path(options.path):
        known = [name for key in ("treatment", "outcome") for name in listed(settings.get(key))[:1]]
        names = tuple(map(str, known))
        layout = Layout(names, options.separator, options.decimal, options.encoding, options.sheet)
        source = open_file(Path(str(options.path)).expanduser(), layout)
    else:
        named = [str(name) for value in settings.values() for name in listed(value)]
        source = open_frame(options.path, named)
    if options.wide is None:
        return source
    return lengthened(source, listed(options.wide), options.period, settings["cluster"] == PERSON)


def _cleaned(
    source: Source, options: _Options, settings: dict[str, Any], with_spare: bool
) -> Cleaning:
    header = pd.DataFrame(columns=source.names)
    usage = Usage.of(header, settings, options.categorical)
    codes = missing_codes(header, options.missing, usage.ids)
    as_written = usage.ids | usage.categories | {name for name in codes if needs_text(codes[name])}
    table, doubts = read_readable(source, usage.used, usage.spare * with_spare, as_written)
    cleaning = Cleaning(
        table,
        usage,
        codes,
        arms={key: settings[key] for key in ("treated", "control", "arms") if key in settings},
        decimal=options.decimal,
        usual_mark=source.usual_mark,
        dayfirst=options.dayfirst,
        keeps_non_answers=options.missing == [],
        doubts=doubts,
    )
    cleaning.run()
    if not table.columns:
        raise next(iter(cleaning.doubts.values()), InputError("The data have no columns."))
    return cleaning


def _frame(source: Source, cleaning: Cleaning) -> pd.DataFrame:
    columns = cleaning.table.columns
    return pd.DataFrame(
        {name: columns[name] for name in source.names if name in columns}, copy=False
    )


def _with_one_spelling(column: pd.Series) -> tuple[pd.Series, list[str]]:
    """The merge that a sample makes of a covariate's levels, and a line about each."""
    if column.dtype.kind in "mM" or column.nunique() > 10 * levels.MAX_LEVELS:
        return column, []
    counts = levels.count_spellings(column)
    groups = levels.group_spellings(counts)
    merged = [group for group in groups if len(group) > 1]
    if not merged or levels.is_like_ids(len(groups), counts.total()):
        return column, []
    united = pd.Series(levels.as_levels(column, tuple(group[0] for group in groups)))
    is_category = isinstance(column.dtype, pd.CategoricalDtype)
    return united if is_category else united.astype(str), list(map(levels.describe_merge, merged))
