"""Write a folder's files without replacing any that catebench did not write, or that was edited.

A folder's record (`run.json` or `sweep.json`) lists under `files` where each of our files went,
and its hash. A file is ours only while it has that hash.
"""

import hashlib
import json
import tempfile
from collections.abc import Collection, Iterator
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Any

from filelock import FileLock

from catebench.core.sources import file_digest

Record = dict[str, Any]


def private_folder(out: Path) -> Path:
    return out / ".catebench"


def locked(out: Path) -> FileLock:
    private_folder(out).mkdir(parents=True, exist_ok=True)
    return FileLock(private_folder(out) / "lock")


def intact(folder: Path, record: Record, name: str) -> Path | None:
    """Where the file of this name is, if it is still as it was written."""
    entry = record["files"].get(name)
    if entry is None or not _is_inside(entry["name"]):
        return None
    digest = file_digest(folder / entry["name"])
    # Format 1 stored no hashes. Its files are read as they are, and never count as ours to replace.
    return folder / entry["name"] if digest and entry["digest"] in (digest, None) else None


def read_files(folder: Path, record: Record) -> dict[str, bytes]:
    """All of a record's files, or none unless each is as it was written."""
    paths = {name: path for name in record["files"] if (path := intact(folder, record, name))}
    is_whole = len(paths) == len(record["files"])
    return {name: path.read_bytes() for name, path in paths.items() if is_whole}


def write_files(
    out: Path,
    path: Path,
    old: Record | None,
    new: Record,
    files: dict[str, bytes],
    in_place: Collection[str] = (),
) -> list[str]:
    """Write `files` beside the record at `path`, and remove those of ours that are outdated.

    Where another file is in the way, ours gets a new name; for the names `in_place`, the other
    does. Returns a sentence on each such case. Call this under `locked(out)`.
    """
    folder, notices = path.parent, []
    before = old or new | {"key": None, "files": {}}
    ours = [*before["files"].values(), *before.get("pending", [])]

    def is_free(name: str, digest: str | None = None) -> bool:
        if (folder / name).is_symlink():
            return False
        known = [digest, *(entry["digest"] for entry in ours if entry["name"] == name)]
        return not (folder / name).exists() or file_digest(folder / name) in filter(None, known)

    entries = {}
    for name, content in files.items():
        digest, target = hashlib.sha256(content).hexdigest(), name
        if not is_free(name, digest) and name in in_place:
            aside = next(n for n in _other_names(name, "edited") if not (folder / n).exists())
            (folder / name).rename(folder / aside)
            notices.append(f"{folder / name} had been changed. That version is now {aside}.")
        elif not is_free(name, digest):
            target = next(n for n in _other_names(name, "catebench") if is_free(n, digest))
            notices.append(f"{folder / name} is yours, and stays. The new one is {target}.")
        entries[name] = {"name": target, "digest": digest}

    # If a kill comes before the last line, both the old and the new files are known to be ours.
    pending = [*before.get("pending", []), *entries.values()]
    write_record(out, path, before | {"pending": pending})
    for name, entry in entries.items():
        if file_digest(folder / entry["name"]) != entry["digest"]:
            _write_whole(out, folder / entry["name"], files[name])
    for name in {entry["name"] for entry in ours} - {entry["name"] for entry in entries.values()}:
        if _is_inside(name) and is_free(name):
            (folder / name).unlink(missing_ok=True)
    write_record(out, path, new | {"files": entries})
    return notices


def write_record(out: Path, path: Path, record: Record) -> None:
    _write_whole(out, path, json.dumps(record, indent=1).encode())


def _write_whole(out: Path, path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=private_folder(out)) as aside:
        (Path(aside) / path.name).write_bytes(content)
        (Path(aside) / path.name).replace(path)


def _other_names(name: str, word: str) -> Iterator[str]:
    path = PurePosixPath(name)
    for number in count(1):
        yield str(path.with_stem(f"{path.stem}.{word}{number if number > 1 else ''}"))


def _is_inside(name: str) -> bool:
    return not Path(name).is_absolute() and ".." not in Path(name).parts
