"""What every process of a sweep does for itself."""

import atexit
import gc
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from types import FrameType
from typing import Any


def collect_rarely() -> None:
    """The imports create a million lasting objects; collecting among them would cost a second."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


@cache
def follow(parent: int, last_step: Callable[[], None] = lambda: None) -> None:
    """A local worker must not outlive a sweep that was killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        try:
            last_step()
        finally:
            os._exit(1)

    if os.getppid() == parent:
        collect_rarely()
        threading.Thread(target=watch, daemon=True).start()


class _Signalled(BaseException):
    """Carries what a signal's handler raised past the code that records a plugin's failures."""


@contextmanager
def obeying_signals() -> Iterator[None]:
    """A launcher ends a pre-empted job by raising in a signal's handler, after it has requeued it.

    That is no failure of the cell, although it looks like one: a plugin may call `sys.exit` too.
    """

    def relay(number: int, frame: FrameType | None) -> None:
        try:
            handlers[number](number, frame)
        except (Exception, SystemExit) as error:
            raise _Signalled(error) from None

    is_main = threading.current_thread() is threading.main_thread()
    found = {number: signal.getsignal(number) for number in signal.valid_signals() if is_main}
    handlers: dict[int, Any] = {number: own for number, own in found.items() if callable(own)}
    for number in handlers:
        signal.signal(number, relay)
    try:
        yield
    except _Signalled as signalled:
        raise signalled.args[0] from None
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
