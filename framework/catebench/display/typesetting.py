"""A table as journals set it: readers' headings, steady decimals, errors in parentheses, notes."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from catebench.contracts.presentation import Presentation
from catebench.display.drawing import with_signs
from catebench.display.numbers import (
    cell_text,
    decimals_for,
    fixed,
    p_text,
    percent,
    steady_decimals,
)
from catebench.display.printed import ERROR, Printed, letter

# Those of the framework's own tables, and of the tables in results of format 1.
_HEADINGS = {
    "se": ERROR,
    "p": "p-value",
    "p_holm": "p-value, corrected",
    "p_one_sided": "p-value, one-sided",
    "df": "Degrees of freedom",
    "t": "t",
    "n_rows": "Rows",
    "n_treated": "Treated",
    "n_control": "Controls",
    "n_leaves": "Leaves",
    "n_trees": "Trees",
    "mse": "Mean squared error",
    "rmse": "Root mean squared error",
    "gamma_at_loss": "Effect on the outcome that ends significance",
}
_TITLES = {"toc": "The gain from targeting"}
_ESTIMATES = ("estimate", "effect", "difference")  # the column that `se` belongs to
_FEW_DF = 60  # Above this, an interval is about two errors either way.


def title_of(name: str, how: Presentation) -> str:
    return how.title or _TITLES.get(name) or _words(name)


def typeset(name: str, table: pd.DataFrame, caption: str, how: Presentation) -> Printed:
    table = table.rename(columns=str).infer_objects()
    table = table.loc[:, ~table.columns.duplicated()]
    reasons = [cell_text(note) for note in table.get("note", [""] * len(table))]
    notes = list(dict.fromkeys(filter(None, reasons)))
    columns = list(_Columns(table, how)) or [("", [""] * len(table), False)]
    header, cells, is_number = zip(*columns, strict=True)
    if len(cells) > 2 and not is_number[0]:  # A label that runs on is printed once.
        cells = (
            [
                label * (label != above)
                for label, above in zip(cells[0], ["", *cells[0]], strict=False)
            ],
            *cells[1:],
        )
    return Printed(
        cell_text(title_of(name, how)),
        cell_text(caption),
        list(map(with_signs, header)),
        [list(row) for row in zip(*cells, strict=True)],
        list(is_number),
        [reason and letter(notes.index(reason)) for reason in reasons],
        [_capital(note).rstrip(".") + "." for note in notes],
    )


class _Columns:
    """Iterates over the heading and the cells of each column, and whether those are numbers."""

    def __init__(self, table: pd.DataFrame, how: Presentation) -> None:
        self._table, self._how = table, how
        self._numbers = [name for name in table if table[name].dtype.kind in "iuf"]
        self._is_share = list(table.get("is_share", [False] * len(table)))
        self._decimals = None
        if how.decimals is not None:
            self._decimals = [how.decimals] * len(table)
        elif "se" in self._numbers and table["se"].gt(0).any():
            self._decimals = steady_decimals(table["se"])
            if "is_share" in table:  # Each row is a variable, with a scale of its own.
                self._decimals = list(np.nan_to_num(decimals_for(table["se"]), nan=2).astype(int))
        elif {"lower", "upper"} <= set(self._numbers) and (table["upper"] > table["lower"]).any():
            self._decimals = steady_decimals((table["upper"] - table["lower"]) / 4)
        elif "is_share" in table:
            sizes = table[[n for n in self._numbers if self._kind(n) == "value"]].abs().max(axis=1)
            self._decimals = [int(max(d, 2)) for d in np.nan_to_num(decimals_for(sizes))]

    def __iter__(self) -> Iterator[tuple[str, list[str], bool]]:
        table = self._table
        for name, column in table.items():
            heading = self._how.headings.get(name, _HEADINGS.get(name))
            if heading == "" or name in ("note", "is_share") or self._is_idle(name):
                continue
            if name not in self._numbers:
                yield heading or _words(name), [with_signs(cell_text(c)) for c in column], False
            elif name.endswith("lower") and (upper := f"{name[:-5]}upper") in self._numbers:
                ends = zip(self._cells(name), self._cells(upper), strict=True)
                cells = [
                    low if low in ("", "unbounded") else f"[{low}, {top}]" for low, top in ends
                ]
                yield heading or f"{self._how.level:.0%} interval", cells, True
            elif name == "se" or name.endswith("_se"):
                cells = [cell and f"({cell})" for cell in self._cells(name)]
                yield heading or _HEADINGS["se"], cells, True
            else:
                yield heading or _words(name), self._cells(name), True

    def _is_idle(self, name: str) -> bool:
        if name.endswith("upper") and f"{name[:-5]}lower" in self._numbers:
            return True
        if name == "df" and name in self._numbers:
            return not self._table[name].lt(_FEW_DF).any()
        return name not in _ESTIMATES and bool(self._table[name].isna().all())

    def _kind(self, name: str) -> str:
        if name == "p" or name.startswith("p_") or name.endswith("_p"):
            return "p"
        if name == "share" or name in self._how.percent:
            return "percent"
        if name in ("t", "df") or name.startswith("standardised"):
            return "ratio"
        if name == "covariance":
            return "square"
        is_count = self._table[name].dtype.kind != "f" or name.startswith("n_")
        return "count" if is_count else "value"

    def _cells(self, name: str) -> list[str]:
        column, kind = self._table[name], self._kind(name)
        if kind in ("p", "percent"):
            return list(map(p_text if kind == "p" else percent, column))
        if kind == "square":
            return list(
                map(fixed, column, np.nan_to_num(decimals_for(column)).astype(int), strict=True)
            )
        if kind != "value":
            decimals = 0 if kind == "count" else 2 - (column.abs().max() >= 10 or name == "df")
            return [fixed(cell, decimals) for cell in column]
        rows = self._decimals or [_own_decimals(column)] * len(column)
        if (own_error := f"{name.removesuffix('_se')}_se") in self._numbers:
            rows = steady_decimals(self._table[own_error])
        return [
            percent(cell) if is_share else fixed(cell, decimals)
            for cell, decimals, is_share in zip(column, rows, self._is_share, strict=True)
        ]


def _own_decimals(column: pd.Series) -> int:
    """Three digits of its largest value, and enough to tell its values apart."""
    known = column[np.isfinite(column.astype(float))]
    if (known == known.round()).all():
        return 0
    largest, apart = decimals_for([known.abs().max() / 10, known.max() - known.min()])
    return int(np.fmax(largest, np.fmin(apart, largest + 2) if apart > 0 else 0))


def _words(name: str) -> str:
    return _capital(" ".join(name.replace("_", " ").split()))


def _capital(text: str) -> str:
    """A Greek letter is a symbol, whose case matters."""
    return text[0].upper() + text[1:] if text[:1].isalpha() and text[0].isascii() else text
