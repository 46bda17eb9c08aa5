import datetime as dt

import numpy as np
import openpyxl

from catebench import read
from catebench.data.columns import as_numbers


def test_cells_of_several_types_in_one_column(tmp_path):
    book = openpyxl.Workbook()
    for row in [
        ["Results of the trial"],
        ["number", "day", "time", "mixed"],
        [1.234, dt.date(1970, 1, 2), dt.time(6), 1],
        ["2,5", "1970-01-03", dt.timedelta(hours=36), "one"],
        ["#DIV/0!", dt.datetime(9999, 12, 31, 12), "n/a", 1.0],
    ]:
        book.active.append(row)
    book.save(tmp_path / "f.xlsx")
    found = read(tmp_path / "f.xlsx")
    assert list(found.pop("mixed")) == ["1", "one", "1"]
    np.testing.assert_equal(
        [as_numbers(found[name], "column") for name in found],
        [[1.234, 2.5, np.nan], [1, 2, 2_932_896.5], [0.25, 1.5, np.nan]],
    )
