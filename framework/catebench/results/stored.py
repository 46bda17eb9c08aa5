"""Read a results folder: a subfolder per run, and `sweep.json`, which lists them."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from catebench.contracts.presentation import Presentation
from catebench.core.errors import InputError
from catebench.core.fingerprint import fingerprint
from catebench.core.sources import file_digest
from catebench.evaluation.leaderboard import Entrant, leaderboard
from catebench.evaluation.subject import Subject
from catebench.results import format_1
from catebench.results.csv_text import read_csv
from catebench.results.labels import Labels, labels_of, run_title
from catebench.results.own_files import Record, intact

FORMAT_VERSION = 2


@dataclass(frozen=True, eq=False)
class StoredRun:
    folder: Path
    record: Record  # run.json
    metrics: dict[str, float]
    losses: np.ndarray
    # These two depend on the runs beside it.
    labels: Labels = field(default_factory=dict)
    contest: str = ""

    @property
    def status(self) -> str:
        return str(self.record["status"])

    @property
    def folders(self) -> list[str]:
        """Its folder's name, or one for each seed where those are pooled."""
        return list(self.record.get("pooled", [self.folder.name]))

    @property
    def title(self) -> str:
        return run_title(self.labels)

    @property
    def note(self) -> str:
        return " ".join([self.record["reason"], *self.record["notes"]]).strip()

    @property
    def subject(self) -> Subject:
        return Subject(**self.record.get("subject", {"synthetic": self.record["synthetic"]}))

    @cached_property
    def presentations(self) -> dict[str, Presentation]:
        """By table. Format 1 has none."""
        return {k: Presentation(**how) for k, how in self.record.get("presentations", {}).items()}

    def file(self, name: str) -> Path | None:
        """None if it is missing or was edited: what a user adds must not pass for a result."""
        return intact(self.folder, self.record, name)

    def table(self, name: str) -> pd.DataFrame:
        return read_csv(self.folder / self.record["files"][f"{name}.csv"]["name"])

    def shareable_files(self) -> list[Path]:
        """All that may leave the machine: no file here has row-level data or a path."""
        names = [f"{name}.csv" for name in self.record["tables"]]
        names += [f"{name}.{kind}" for name in self.record["figures"] for kind in ("png", "pdf")]
        return [path for name in names if (path := self.file(name))]


@dataclass(frozen=True, eq=False)
class StoredSweep:
    out: Path
    name: str
    runs: list[StoredRun]  # those of the leaderboard and the report

    @cached_property
    def board(self) -> pd.DataFrame:
        entrants = []
        for run in self.runs:
            data = "synthetic" if run.record["synthetic"] else "real"
            labels = run.labels | {"run": run.folder.name, "outcomes": data}
            entrants.append(
                Entrant(labels, run.contest, run.status, run.note, run.metrics, run.losses)
            )
        board = leaderboard(entrants)
        last = ["outcomes", "run"]
        return board[[*board.columns.drop(last), *last]]

    @cached_property
    def content_hash(self) -> str:
        """Changes with any file of its runs."""
        paths = [run.folder / "run.json" for run in self.runs]
        paths += [r.folder / file["name"] for r in self.runs for file in r.record["files"].values()]
        return fingerprint(
            self.name, [r.folder.name for r in self.runs], [*map(file_digest, paths)]
        )

    def contests(self) -> Iterator[tuple[list[StoredRun], pd.DataFrame]]:
        """The runs that saw the same draws, best first, with their part of the leaderboard."""
        by_folder = {run.folder.name: run for run in self.runs}
        contest = [by_folder[name].contest for name in self.board["run"]]
        for _, part in self.board.groupby(np.array(contest), sort=False):
            yield [by_folder[name] for name in part["run"]], part.reset_index(drop=True)


def load_sweep(out: Path) -> StoredSweep:
    record = read_sweep_record(out)
    runs = [run for entry in (record or {}).get("runs", []) if (run := load_run(out, entry))]
    if record is None or not runs:
        raise InputError(f"'{out}' holds no whole sweep. Run the sweep again.")
    return StoredSweep(out, record["name"], side_by_side(runs))


def load_run(out: Path, entry: dict[str, Any]) -> StoredRun | None:
    """The run that an entry of `sweep.json` names; None if it was removed or is damaged."""
    folder = out / Path(entry["folder"]).name
    if (record := read_record(folder / "run.json")) is None or "pending" in record:
        return None
    try:
        if record["format_version"] == 1:
            record = format_1.run_record(record, entry["contest"])
        metrics, losses = (intact(folder, record, name) for name in ("metrics.json", "losses.npy"))
        if metrics is None or losses is None:
            return None
        return StoredRun(folder, record, json.loads(metrics.read_bytes()), np.load(losses))
    except KeyError, ValueError, EOFError:
        return None


def side_by_side(runs: Sequence[StoredRun]) -> list[StoredRun]:
    """The runs with their labels and their contests."""
    labels: dict[StoredRun, Labels] = {}
    for version in (1, FORMAT_VERSION):  # Their settings have different keys.
        part = [run for run in runs if run.record["format_version"] == version]
        labels |= zip(part, labels_of([run.record["parameters"] for run in part]), strict=True)
        if version == 1 and len(part) < len(runs):
            for run in part:
                labels[run]["catebench"] = run.record["versions"]["catebench"]

    # With the same settings, draws still differ if the design or the nuisances have changed since.
    draws: dict[str, dict[str, None]] = defaultdict(dict)
    for run in runs:
        if run.record["draws"]:
            draws[run.record["contest"]][run.record["draws"]] = None
    placed = []
    for run in runs:
        seen = draws[run.record["contest"]]
        own = run.record["draws"] or next(iter(seen), "")
        extra = {"draws": f"#{own[:4]}"} if len(seen) > 1 else {}
        placed.append(replace(run, labels=labels[run] | extra, contest=run.record["contest"] + own))
    return placed


def read_sweep_record(out: Path) -> Record | None:
    """None for a folder without results."""
    path = out / "sweep.json"
    if not path.exists():
        return None
    record = read_record(path)
    if record is None or "runs" not in record:
        raise InputError(f"'{path}' is not catebench's, or is damaged. Move it, or change `out`.")
    return format_1.sweep_record(record) if record["format_version"] == 1 else record


def read_record(path: Path) -> Record | None:
    """None for one that is absent or damaged."""
    try:
        record = json.loads(path.read_bytes())
        is_newer = record["format_version"] > FORMAT_VERSION
    except FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError:
        return None
    if is_newer:
        raise InputError(f"'{path}' was written by a newer catebench. Upgrade, or change `out`.")
    return record
