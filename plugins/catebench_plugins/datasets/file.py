"""A user's own file."""

from typing import Any

from catebench import Study
from catebench.files.loading import load_study


def file(
    path: str | None = None,
    study: str | None = None,
    missing: Any = None,
    categorical: Any = None,
    wide: Any = None,
    period: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    **roles: Any,
) -> Study:
    """Your own file: delimited text, Excel, Parquet, Stata, SAS, SPSS or R data.

    `study` names a YAML file that holds any of the other keys.
    """
    keys = {key: value for key, value in locals().items() if key != "roles"}
    return load_study(**keys, **roles)
