import importlib
import time

import pytest

from catebench.fitting.stopwatch import Stopwatch


def test_imports_do_not_count(folder, monkeypatch):
    """On a clock that moves only when told to."""
    clock = [0.0]
    monkeypatch.setattr(time, "process_time", lambda: clock[0])
    monkeypatch.setattr(time, "thread_time", lambda: clock[0])
    monkeypatch.setattr(time, "test_clock", clock, raising=False)
    monkeypatch.syspath_prepend(folder)
    slow = "import time\ntime.test_clock[0] += 100\n"
    (folder / "slow_inner.py").write_text(slow)
    (folder / "slow_outer.py").write_text(slow + "import slow_inner")
    (folder / "slow_other.py").write_text(slow)
    with Stopwatch() as watch:
        clock[0] += 2
        import slow_outer  # noqa: F401

        importlib.import_module("slow_other")
        clock[0] += 1
    assert (clock[0], watch.seconds) == pytest.approx((303, 3))
