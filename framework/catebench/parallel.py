"""One thread budget for everything that runs inside a fit."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import TypeVar

from catebench.errors import InputError

Item = TypeVar("Item")
Value = TypeVar("Value")

_budget: ContextVar[int | None] = ContextVar("threads", default=None)


@cache
def core_count() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def thread_count() -> int:
    """The threads that the calling code may use."""
    return _budget.get() or core_count()


@contextmanager
def threads(n_jobs: int | None) -> Iterator[None]:
    """Set the budget for a block. None keeps the caller's, and -1 means every core."""
    if n_jobs is not None and n_jobs < 1 and n_jobs != -1:
        raise InputError(f"n_jobs is {n_jobs}. Give a positive number, or -1 for every core.")
    token = _budget.set(core_count() if n_jobs == -1 else n_jobs or _budget.get())
    try:
        yield
    finally:
        _budget.reset(token)


def thread_map(function: Callable[[Item], Value], items: Iterable[Item]) -> Iterator[Value]:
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
