"""MLflow takes seconds to load, so a second process loads it while the sweep runs."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Self

from catebench_experiments.processes import follow
from catebench_experiments.tracking import mlflow_store
from catebench_experiments.tracking.events import Events

if TYPE_CHECKING:
    from catebench.library.saving import Published


class Logger:
    """Failures before `log` are passed over, because it meets them again and explains them."""

    def __enter__(self) -> Self:
        others, context = multiprocessing.active_children(), multiprocessing.get_context("spawn")
        self._pool = ProcessPoolExecutor(1, context, _start, (os.getpid(),))
        self._pool.submit(_load)
        self._processes = set(multiprocessing.active_children()) - set(others)
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._processes:
            process.kill()
        self._pool.shutdown()

    @contextmanager
    def following(self, events: Events, out: Path, name: str) -> Iterator[None]:
        """Runs appear while this block runs. If it is cut short, they are marked as killed."""
        from catebench_experiments.tracking.live import follow_jobs

        futures = []
        with suppress(BrokenProcessPool):
            futures.append(self._pool.submit(follow_jobs, events, out, name))
        try:
            yield
        finally:
            with suppress(OSError):
                events.write("done", "done", {})
            if len(list(events.folder.iterdir())) > 1:
                wait(futures, timeout=10)

    def log(self, published: Published) -> None:
        from catebench_experiments.tracking import receipts
        from catebench_experiments.tracking.logging_runs import log_sweep

        if receipts.is_logged(published):
            return
        try:
            self._pool.submit(log_sweep, published).result()
        except BrokenProcessPool:  # It was killed, as may happen when memory runs out.
            log_sweep(published)
        receipts.mark_logged(published)


def _start(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The sweep ends this process.
    follow(parent, _abandon)
    if (sweep := multiprocessing.parent_process()) and not sweep.is_alive():
        os._exit(1)  # The sweep died while this process started.


def _abandon() -> None:
    if live := sys.modules.get(f"{__package__}.live"):
        live.abandon()


def _load() -> None:
    mlflow_store.silence_mlflow()
    for module in ("mlflow.store.tracking.sqlalchemy_store", f"{__package__}.logging_runs"):
        import_module(module)
