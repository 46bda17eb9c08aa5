"""The results folder: a subfolder per run, and the sweep's leaderboard."""

import json
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock

from catebench.core.errors import InputError
from catebench.display import tables
from catebench.evaluation.leaderboard import Entrant, leaderboard
from catebench_experiments.sweeps.planning import Plan

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class StoredRun:
    folder: Path
    labels: dict[str, Any]
    contest: str
    record: dict[str, Any]  # run.json
    metrics: dict[str, float]

    @property
    def status(self) -> str:
        return str(self.record["status"])

    @property
    def title(self) -> str:
        return run_title(self.labels)

    @property
    def note(self) -> str:
        return " ".join([self.record["reason"], *self.record["notes"]]).strip()

    def table(self, name: str) -> pd.DataFrame:
        return tables.read_csv(self.folder / f"{name}.csv")

    def shareable_files(self) -> list[Path]:
        """All that may leave the machine: no file here has row-level data."""
        names = [f"{name}.csv" for name in self.record["tables"]]
        names += [f"{name}.{kind}" for name in self.record["figures"] for kind in ("png", "pdf")]
        return [self.folder / name for name in [*names, "config.yaml"]]


@dataclass(frozen=True, eq=False)
class StoredSweep:
    out: Path
    name: str
    runs: list[StoredRun]

    @cached_property
    def board(self) -> pd.DataFrame:
        entrants = []
        for run in self.runs:
            data = "synthetic" if run.record["synthetic"] else "real"
            labels = run.labels | {"run": run.folder.name, "outcomes": data}
            losses = np.load(run.folder / "losses.npy")
            entrants.append(Entrant(labels, run.contest, run.status, run.note, run.metrics, losses))
        board = leaderboard(entrants)
        last = ["outcomes", "run"]
        return board[[*board.columns.drop(last), *last]]

    def contests(self) -> Iterator[tuple[list[StoredRun], pd.DataFrame]]:
        """The runs that saw the same draws, best first, with their part of the leaderboard."""
        by_folder = {run.folder.name: run for run in self.runs}
        contest = [by_folder[name].contest for name in self.board["run"]]
        for _, part in self.board.groupby(np.array(contest), sort=False):
            yield [by_folder[name] for name in part["run"]], part.reset_index(drop=True)


def run_title(labels: dict[str, Any]) -> str:
    named = ("estimator", "covariates", "design")
    return " | ".join(str(v) if key in named else f"{key}={v}" for key, v in labels.items())


def private_folder(out: Path) -> Path:
    return out / ".catebench"


def save_sweep(plan: Plan) -> StoredSweep:
    runs = [
        {"folder": cell.folder, "labels": plan.labels(cell), "contest": cell.contest}
        for cell in plan.cells
    ]
    record = {"format_version": FORMAT_VERSION, "name": plan.name, "runs": runs}
    with locked(plan.out):
        write_whole(plan.out / "sweep.json", json.dumps(record, indent=1))
        stored = load_sweep(plan.out)
        write_whole(plan.out / "leaderboard.csv", tables.as_csv(stored.board))
    return stored


def load_sweep(out: Path) -> StoredSweep:
    try:
        record = read_record(out / "sweep.json")
        runs = []
        for run in record["runs"]:
            folder = out / Path(run["folder"]).name
            own = read_record(folder / "run.json")
            metrics = json.loads((folder / "metrics.json").read_bytes())
            runs.append(StoredRun(folder, run["labels"], run["contest"], own, metrics))
    except (FileNotFoundError, json.JSONDecodeError) as error:
        raise InputError(f"'{out}' holds no whole sweep ({error}). Run the sweep again.") from error
    return StoredSweep(out, record["name"], runs)


def locked(out: Path) -> FileLock:
    private_folder(out).mkdir(parents=True, exist_ok=True)
    return FileLock(private_folder(out) / "lock")


def write_whole(path: Path, text: str) -> None:
    with tempfile.TemporaryDirectory(dir=private_folder(path.parent)) as aside:
        (Path(aside) / path.name).write_text(text, encoding="utf-8")
        (Path(aside) / path.name).replace(path)


def read_record(path: Path) -> dict[str, Any]:
    record = json.loads(path.read_bytes())
    if record["format_version"] > FORMAT_VERSION:
        raise InputError(f"'{path}' was written by a newer catebench. Upgrade, or change `out`.")
    return record
