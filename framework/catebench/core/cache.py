"""Arrays that are computed once, under a hash of all that they depend on."""

import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from filelock import FileLock

Arrays = dict[str, np.ndarray]


class Cache:
    """Kept in memory. The Python API uses this one, so it writes no one's data anywhere."""

    def __init__(self) -> None:
        self._entries: dict[str, Arrays] = {}

    def get(self, key: str, compute: Callable[[], Arrays]) -> Arrays:
        if key not in self._entries:
            self._entries[key] = compute()
        return self._entries[key]


class DiskCache(Cache):
    """Shared by the processes of a sweep: one computes an entry while the others wait for it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def get(self, key: str, compute: Callable[[], Arrays]) -> Arrays:
        path = self.folder / f"{key}.npz"
        if (arrays := _read(path)) is not None:
            return arrays
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock"), poll_interval=0.02):
            if (arrays := _read(path)) is None:
                arrays = compute()
                with path.with_suffix(".part").open("wb") as file:
                    np.savez(file, allow_pickle=False, **arrays)
                path.with_suffix(".part").replace(path)
        return arrays


def _read(path: Path) -> Arrays | None:
    """None for an entry that is absent or damaged; the archive's checksums tell."""
    try:
        with np.load(path) as archive:
            return dict(archive) or None
    except (OSError, ValueError, EOFError, RuntimeError, TypeError, zipfile.BadZipFile):
        return None
