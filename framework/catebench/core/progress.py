"""Lines on the error stream that say how far long work has come. Short work prints nothing."""

import sys
import threading
from typing import Self

SECONDS_BETWEEN_LINES = 5.0


class ProgressLines:
    """Call it with each stage. While its block runs, it prints the latest one now and then."""

    def __init__(self, title: str) -> None:
        self._title, self._stage = title, ""
        self._finished = threading.Event()
        self._printer = threading.Thread(target=self._print, daemon=True)

    def __call__(self, stage: str, done: int = 0, total: int = 0) -> None:
        self._stage = f"{stage} {done} of {total}" if total else stage

    def __enter__(self) -> Self:
        self._printer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._finished.set()
        self._printer.join()

    def _print(self) -> None:
        printed = ""
        while not self._finished.wait(SECONDS_BETWEEN_LINES):
            if self._stage != printed:
                printed = self._stage
                say(f"  {self._title}: {printed}")


def say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
