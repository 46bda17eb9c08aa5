"""Read what catebench 0.2 stored. Its run folders are never changed."""

import shutil
from itertools import count
from pathlib import Path

from catebench.core.paths import shareable, without_paths
from catebench.core.sources import file_digest
from catebench.results.own_files import Record
from catebench.results.provenance import source_of

_KS_FILES = ["ks.csv", "ks.md", "ks.tex"]


def run_record(record: Record, contest: str) -> Record:
    """Format 1 kept a run's contest in `sweep.json`, and its files' sizes instead of hashes."""
    return record | {
        "source": source_of(record["parameters"]),
        "parameters": shareable(record["parameters"]),
        "reason": without_paths(record["reason"]),
        "notes": [without_paths(note) for note in record["notes"]],
        "data_title": shareable(record["data_title"]),
        "data_settings": None,
        "contest": contest,
        "draws": "",
        "has_lost_parts": False,
        "is_simulated": True,
        "files": {name: {"name": name, "digest": None} for name in record["files"]},
    }


def sweep_record(record: Record) -> Record:
    return record | {"others": [], "data": {}, "files": {}}


def take_over(out: Path, record: Record, has_ks: bool) -> tuple[Record, str]:
    """Make the folder's own files replaceable, and say how.

    Nothing tells whether the user has edited them, so each is first copied to a new subfolder.
    """
    names = ["leaderboard.csv", "report.html", *(_KS_FILES if has_ks else [])]
    digests = {name: file_digest(out / name) for name in names}
    files = {name: {"name": name, "digest": digest} for name, digest in digests.items() if digest}
    folders = (out / f"from-0.2{f'-{number}' * (number > 1)}" for number in count(1))
    (copies := next(folder for folder in folders if not folder.exists())).mkdir()
    for name in [*files, "sweep.json"]:
        shutil.copy2(out / name, copies)
    notice = f"The leaderboard and report of catebench 0.2 were copied to {copies}."
    return record | {"files": files}, notice
