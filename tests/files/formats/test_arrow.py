import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from catebench import InputError, read
from catebench.data.columns import as_numbers

COLUMNS = {
    "decimal": (pa.array([Decimal("1.234"), Decimal("-4"), None]), [1.234, np.nan]),
    "integer": (pa.array([7, -4, None], pa.int8()), [7, np.nan]),
    "text": (pa.array(["0.5", "-4", None]), [0.5, np.nan]),
    "bytes": (pa.array([b"0.5", b"-4", None]), [0.5, np.nan]),
    "flag": (pa.array([True, False, None]), [1, 0]),
    "date": (pa.array([dt.date(9999, 12, 31), dt.date(1500, 1, 1), None]), [2_932_896, -171_664]),
    "moment": (pa.array([43_200, 0, None], pa.timestamp("s", "Asia/Tokyo")), [0.5, 0]),
    "duration": (pa.array([dt.timedelta(400), dt.timedelta(hours=6), None]), [400, 0.25]),
    "time": (pa.array([dt.time(6), dt.time(18), None], pa.time32("s")), [0.25, 0.75]),
}


@pytest.mark.parametrize("door", ["parquet", "polars", "pandas objects", "pandas with arrow"])
def test_every_type_gives_the_same_numbers_through_every_door(tmp_path, door):
    table = pa.table({name: stored for name, (stored, _) in COLUMNS.items()})
    pq.write_table(table, tmp_path / "f.parquet")
    given = {
        "parquet": tmp_path / "f.parquet",
        "polars": pl.from_arrow(table),
        "pandas objects": pd.DataFrame(table.to_pydict(), dtype=object).assign(
            bytes=["0.5", -4, None]
        ),
        "pandas with arrow": table.to_pandas(types_mapper=pd.ArrowDtype).assign(
            bytes=["0.5", -4, None]
        ),
    }
    found = read(given[door], missing="negative")
    for name, (_, expected) in COLUMNS.items():
        np.testing.assert_equal(as_numbers(found[name], name), [*expected, np.nan], name)


@pytest.mark.parametrize("kind", [pa.int64(), pa.decimal128(25, 0)])
def test_long_ids_and_an_unused_column_of_lists(frame, tmp_path, load, kind):
    table = pa.Table.from_pandas(frame.assign(tags=[[1]] * 60, y=frame["y"].mask(frame.index == 0)))
    ids = pa.array([None, *(2**62 + row // 2 for row in range(1, 60))], kind)
    pq.write_table(table.append_column("id", ids), path := tmp_path / "f.parquet")
    assert load(path, cluster="id").n_clusters == 30
    with pytest.raises(InputError, match="'tags' holds lists"):
        load(path, covariates="tags")


def test_repeated_prose_is_not_written_out(frame, tmp_path):
    frame.assign(note="prose " * 1000).to_parquet(tmp_path / "f.parquet")
    assert read(tmp_path / "f.parquet")["note"].memory_usage(deep=True) < 2 * 6000
