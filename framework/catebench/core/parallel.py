"""One thread budget for everything that runs inside a fit."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar, copy_context
from functools import cache, lru_cache
from numbers import Integral
from typing import Any

from threadpoolctl import ThreadpoolController

from catebench.core.errors import InputError

_budget: ContextVar[int | None] = ContextVar("threads", default=None)


class _OneBlasThread:
    """The limit is one for the whole process, so the last block to end lifts it."""

    def __init__(self) -> None:
        self._lock, self._blocks = threading.Lock(), 0
        self._limit: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if not self._blocks:
                self._limit = _libraries(len(sys.modules)).limit(limits=1, user_api="blas")
            self._blocks += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._blocks -= 1
            if not self._blocks:
                self._limit.restore_original_limits()


_one_blas_thread = _OneBlasThread()


@lru_cache(maxsize=1)
def _libraries(modules_loaded: int) -> ThreadpoolController:
    """Searching for libraries takes milliseconds, so it is repeated only after an import."""
    return ThreadpoolController()


def _openmp_threads() -> Any:
    """OpenMP, which scikit-learn's boosting uses, keeps a limit for each calling thread."""
    return _libraries(len(sys.modules)).select(user_api="openmp").limit(limits=thread_count())


@cache
def core_count() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def thread_count() -> int:
    """The threads that the calling code may use."""
    return _budget.get() or core_count()


def check_n_jobs(key: str, n_jobs: Any) -> None:
    if n_jobs is not None and not (
        isinstance(n_jobs, Integral) and (int(n_jobs) > 0 or n_jobs == -1)
    ):
        raise InputError(f"{key} is {n_jobs}. Give a positive number, or -1 for every core.")


@contextmanager
def threads(n_jobs: int | None) -> Iterator[None]:
    """Set the budget for a block. None keeps the caller's, and -1 means every core.

    Trees and folds share the threads, so BLAS gets one. That also fixes the order of its sums.
    """
    check_n_jobs("n_jobs", n_jobs)
    token = _budget.set(core_count() if n_jobs == -1 else n_jobs or _budget.get())
    try:
        with _one_blas_thread, nullcontext() if n_jobs is None else _openmp_threads():
            yield
    finally:
        _budget.reset(token)


def thread_map[Item, Value](
    function: Callable[[Item], Value], items: Iterable[Item]
) -> Iterator[Value]:
    """`map` over the budget, in order. Each call has one thread, so maps can nest.

    Few results wait at a time, which bounds memory and lets Ctrl-C stop the work quickly.
    """
    items = list(items)
    workers = min(thread_count(), len(items))
    if workers <= 1:
        yield from map(function, items)
        return

    def alone(item: Item) -> Value:
        with threads(1):
            return function(item)

    pool = ThreadPoolExecutor(workers)
    waiting: deque[Future[Value]] = deque()
    try:
        for item in items:
            waiting.append(pool.submit(copy_context().run, alone, item))
            if len(waiting) >= 2 * workers:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
