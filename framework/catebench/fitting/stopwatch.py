"""The processor time of a fit, without what only a process's first fit pays for."""

import importlib
import threading
import time
from typing import Any, Self

from numba.core import event

# Both the import statement and `import_module` load a new module through this module's function.
_importer: Any = importlib.import_module("importlib._bootstrap")
_find_and_load = _importer._find_and_load
_COMPILER = "numba:compiler_lock"  # held to compile a kernel, and to load one from disk


class _Loading(event.Listener):
    """Sums the time that all threads spend on loading code, while any stopwatch runs."""

    def __init__(self) -> None:
        self.seconds, self._watches = 0.0, 0
        self._lock, self._thread = threading.Lock(), threading.local()

    def add_watches(self, count: int) -> None:
        with self._lock:
            if not self._watches:
                _importer._find_and_load = self._load
                event.register(_COMPILER, self)
            self._watches += count
            if not self._watches:
                _importer._find_and_load = _find_and_load
                event.unregister(_COMPILER, self)

    def on_start(self, _: Any = None) -> None:
        vars(self._thread).setdefault("starts", []).append(time.thread_time())

    def on_end(self, _: Any = None) -> None:
        starts = vars(self._thread).get("starts", [])
        if len(starts) == 1:  # The outermost load includes the others.
            self.seconds += time.thread_time() - starts[0]
        del starts[-1:]

    def _load(self, *arguments: Any) -> Any:
        self.on_start()
        try:
            return _find_and_load(*arguments)
        finally:
            self.on_end()


_loading = _Loading()


class Stopwatch:
    """After its block, `seconds` leaves out imports and the compilation of kernels."""

    def __enter__(self) -> Self:
        _loading.add_watches(1)
        self._start = time.process_time() - _loading.seconds
        return self

    def __exit__(self, *_: object) -> None:
        self.seconds = max(time.process_time() - _loading.seconds - self._start, 0.0)
        _loading.add_watches(-1)
