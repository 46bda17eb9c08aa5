import importlib
import sys
from pathlib import Path

import numpy as np

import catebench
from catebench.core.cache import DiskCache


class Outside(catebench.CateEstimator):
    pass


def test_an_entry_lasts_until_a_file_or_module_that_it_read_changes(folder, monkeypatch):
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    calls = []

    def compute():
        calls.append(1)
        sys.modules.pop("a_late_import", None)
        level = importlib.import_module("a_late_import").LEVEL
        return {"value": np.array(level + int(Path("shift.txt").read_text()))}

    def value():
        return DiskCache(folder / "cache").get("key", compute, by=Outside())["value"], len(calls)

    Path("a_late_import.py").write_text("LEVEL = 1")
    Path("shift.txt").write_text("10")
    assert value() == value() == (11, 1)
    Path("shift.txt").write_text("200")
    assert value() == value() == (201, 2)
    Path("a_late_import.py").write_text("LEVEL = 33")
    assert value() == value() == (233, 3)


def test_a_stamp_computes_once_more_and_later_runs_get_the_new_value(folder):
    values = iter(range(9))

    def value(stamp):
        return DiskCache(folder, stamp).get("key", lambda: {"v": np.array(next(values))})["v"]

    assert [value(stamp) for stamp in (None, None, "a", "a", None, "b")] == [0, 0, 1, 1, 1, 2]
