"""Spreadsheets."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd
import pyarrow as pa

from catebench.files.layout import (
    HEADER_WITHIN,
    Layout,
    choose_sheet,
    count_named,
    data_rows,
    header_row,
    named_columns,
)
from catebench.files.source import SMALL_CELLS, Source, Table


def open_excel(path: Path, layout: Layout) -> Source:
    options = {"header": None, "dtype": object, "keep_default_na": False}
    sheets = pd.read_excel(path, None, engine="calamine", **options)
    tops = {name: sheet.head(HEADER_WITHIN).to_numpy().tolist() for name, sheet in sheets.items()}
    scores = {
        name: max(count_named(row, layout) for row in top) for name, top in tops.items() if top
    }
    chosen = choose_sheet(sheets, [n for n in scores if scores[n] == max(scores.values())], layout)
    cells = sheets[chosen].iloc[header_row(tops[chosen], layout) :]
    header = list(cells.iloc[0].fillna("").astype(str).str.strip())
    texts = (pa.array(column.astype(str)) for _, column in cells.items())
    cells = cells[data_rows(texts, header, len(cells))].reset_index(drop=True)

    def read(names: list[str], as_written: Collection[str]) -> Table:
        return Table({name: cells[header.index(name)] for name in names})

    return Source(named_columns(header), read, cells.size <= SMALL_CELLS)
