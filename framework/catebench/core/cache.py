"""Arrays that are computed once, under a hash of all that they depend on."""

import json
import zipfile
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from catebench.core import reads
from catebench.core.fingerprint import is_built_in

Arrays = dict[str, np.ndarray]
_ORIGIN = "__origin__"


class Cache:
    """Kept in memory. The Python API uses this one, so it writes no one's data anywhere."""

    def __init__(self) -> None:
        self._entries: dict[str, Arrays] = {}
        self._latest: dict[str, tuple[str, Any]] = {}

    def get(self, key: str, compute: Callable[[], Arrays], by: Any = None) -> Arrays:
        """`by` is the plugin whose code `compute` runs."""
        if key not in self._entries:
            self._entries[key] = compute()
        return self._entries[key]

    def latest[Model](self, kind: str, key: str, fit: Callable[[], Model]) -> Model:
        """A fitted model. Only the last of each kind is kept, and only in memory."""
        kept = self._latest.get(kind)
        if kept is None or kept[0] != key:
            self._latest[kind] = kept = key, fit()
        return kept[1]

    def watching(self, plugin: Any) -> AbstractContextManager[None]:
        """A block that runs a plugin's code. A cache that lasts notes the files read in it."""
        return nullcontext()


class DiskCache(Cache):
    """Shared by the processes of a sweep: one computes an entry while the others wait for it.

    With a `stamp`, only the entries that were computed under that stamp count.
    """

    def __init__(self, folder: Path, stamp: str | None = None) -> None:
        super().__init__()
        self.folder, self.stamp = folder, stamp

    def get(self, key: str, compute: Callable[[], Arrays], by: Any = None) -> Arrays:
        path = self.folder / f"{key}.npz"
        if (arrays := self._read(path)) is not None:
            return arrays
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock"), poll_interval=0.02):
            if (arrays := self._read(path)) is None:
                with self.watching(by):
                    arrays = compute()
                origin = {"stamp": self.stamp, "reads": reads.so_far() if _is_outside(by) else {}}
                stored: dict[str, Any] = arrays | {_ORIGIN: np.array(json.dumps(origin))}
                with path.with_suffix(".part").open("wb") as file:
                    np.savez(file, allow_pickle=False, **stored)
                path.with_suffix(".part").replace(path)
        return arrays

    def watching(self, plugin: Any) -> AbstractContextManager[None]:
        return reads.watching() if _is_outside(plugin) else nullcontext()

    def _read(self, path: Path) -> Arrays | None:
        """None for an entry that is absent, outdated or damaged; the archive's checksums tell."""
        try:
            with reads.watching(False), np.load(path) as archive:
                arrays = dict(archive)
            origin = json.loads(str(arrays.pop(_ORIGIN)))
        except (
            OSError,
            ValueError,
            EOFError,
            RuntimeError,
            TypeError,
            KeyError,
            zipfile.BadZipFile,
        ):
            return None
        if self.stamp not in (None, origin["stamp"]) or not reads.are_current(origin["reads"]):
            return None
        reads.inherit(origin["reads"])
        return arrays


def _is_outside(plugin: Any) -> bool:
    return plugin is not None and not is_built_in(plugin)
