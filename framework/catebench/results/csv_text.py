"""Stored tables. A user's names and labels stay text, also in a spreadsheet."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

_FORMULA = re.compile(r"[=+\-@\t\r]")


def as_csv(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def defused(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    text = table.select_dtypes(exclude=["number", "bool"]).astype(object).map(defused)
    safe = table.assign(**{str(name): text[name] for name in text}).rename(columns=defused)
    return safe.to_csv(index=False, lineterminator="\n")


def read_csv(path: Path) -> pd.DataFrame:
    try:
        table = pd.read_csv(path, keep_default_na=False, na_values=[""])
    except pd.errors.EmptyDataError:  # An analysis may give a table without columns.
        return pd.DataFrame()
    return table.replace(rf"^'(?={_FORMULA.pattern})", "", regex=True)
