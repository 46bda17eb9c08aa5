"""The files that outside plugins really read: their tables, and modules imported on the way.

A module is read only at its first import, and a plugin may keep a table in memory. So all that
outside plugins have read in a process counts for each of their later results in that process.
"""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from importlib.util import find_spec, source_from_cache
from pathlib import Path
from typing import Any

from catebench.core.sources import OWN_PACKAGES, file_digest

Reads = dict[str, str]  # the digest of each file, by its absolute path

_is_watching = ContextVar("is_watching", default=False)
_opened: dict[str, int] = {}  # the time of opening
_written: set[str] = set()
_found_in_cache: Reads = {}


@contextmanager
def watching(active: bool = True) -> Iterator[None]:
    if active:
        _install()
    token = _is_watching.set(active)
    try:
        yield
    finally:
        _is_watching.reset(token)


def so_far() -> Reads:
    reads = {path: digest for path, digest in _found_in_cache.copy().items() if Path(path).exists()}
    with watching(False):
        for path, when in _opened.copy().items():
            if path not in _written and (digest := file_digest(Path(path))):
                is_as_read = not when < Path(path).stat().st_mtime_ns <= time.time_ns()
                reads[path] = digest if is_as_read else "changed since it was read"
    return reads


def are_current(reads: Reads) -> bool:
    with watching(False):
        return all(file_digest(Path(path)) == digest for path, digest in reads.items())


def inherit(reads: Reads) -> None:
    """Count what a cached result had read."""
    _found_in_cache.update(reads)


@cache
def _install() -> None:
    # Installed packages count by their source or version, and the system's files are no input.
    ignored = ["/proc", "/sys", "/dev", *(path for path in sys.path if "site-packages" in path)]
    ignored.append(str(Path(os.__file__).parent))
    for spec in filter(None, map(find_spec, OWN_PACKAGES)):
        ignored += spec.submodule_search_locations or []
    folders = tuple(folder + os.sep for folder in ignored)

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or not _is_watching.get() or isinstance(arguments[0], int):
            return
        with suppress(ValueError, OSError):
            path = str(Path(os.fsdecode(arguments[0])).absolute())
            if arguments[2] & (os.O_WRONLY | os.O_RDWR):
                _written.add(path)
            elif not path.startswith(folders):
                source = source_from_cache(path) if path.endswith(".pyc") else path
                _opened[source] = time.time_ns()

    sys.addaudithook(note)
