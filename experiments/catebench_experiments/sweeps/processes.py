"""What every process of a sweep does for itself."""

import atexit
import gc
import os
import threading
import time
from functools import cache


def collect_rarely() -> None:
    """The imports create a million lasting objects; collecting among them would cost a second."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


@cache
def follow(parent: int) -> None:
    """A local worker must not outlive a sweep that was killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.getppid() == parent:
        collect_rarely()
        threading.Thread(target=watch, daemon=True).start()
