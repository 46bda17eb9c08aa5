"""The results folder: a subfolder per run, and the sweep's leaderboard."""

import json
import math
import shutil
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from filelock import FileLock

from catebench import __version__
from catebench.errors import InputError
from catebench.fingerprint import library_versions
from catebench.leaderboard import Entrant, leaderboard
from catebench.result import Result
from catebench_experiments import tables
from catebench_experiments.planning import Plan
from catebench_experiments.settings import Settings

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


def has_run(out: Path, settings: Settings) -> bool:
    return _current_record(out, settings) is not None


def is_complete(out: Path, settings: Settings) -> bool:
    """Failures are not cached: a cell that failed, even in part, runs again."""
    record = _current_record(out, settings)
    return record is not None and (record["status"] == "skipped" or not record["reason"])


def forget_failure(out: Path, settings: Settings) -> None:
    if has_run(out, settings) and not is_complete(out, settings):
        (out / settings.folder / "run.json").unlink(missing_ok=True)


def save_run(out: Path, settings: Settings, result: Result) -> Result:
    """Write a run aside and move it into place, so that a kill never leaves half of one."""
    try:
        with _replacing(out, settings.folder) as folder:
            _write_run(folder, settings, result)
    except OSError:
        raise
    except Exception as error:
        reason = f"Its tables or figures could not be written. {type(error).__name__}: {error}"
        return save_run(out, settings, Result("failed", reason, traceback=traceback.format_exc()))
    return result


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
        record = _read_record(out / "sweep.json")
        runs = []
        for run in record["runs"]:
            folder = out / Path(run["folder"]).name
            own = _read_record(folder / "run.json")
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


def _read_record(path: Path) -> dict[str, Any]:
    record = json.loads(path.read_bytes())
    if record["format_version"] > FORMAT_VERSION:
        raise InputError(f"'{path}' was written by a newer catebench. Upgrade, or change `out`.")
    return record


def _current_record(out: Path, settings: Settings) -> dict[str, Any] | None:
    """The stored run's record, if it answers these settings and all its files are whole."""
    folder = out / settings.folder
    try:
        record = _read_record(folder / "run.json")
        is_whole = all((folder / name).stat().st_size == n for name, n in record["files"].items())
    except (OSError, json.JSONDecodeError, UnicodeDecodeError, KeyError):
        return None
    return record if is_whole and record["key"] == settings.key else None


@contextmanager
def _replacing(out: Path, name: str) -> Iterator[Path]:
    """Files that a user added to the old folder move to the new one."""
    private_folder(out).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=private_folder(out)) as aside:
        new, old = Path(aside) / "new", out / name
        new.mkdir()
        yield new
        with locked(out):
            if old.exists():
                shutil.copytree(old, new, dirs_exist_ok=True, ignore=_ours(old, new))
                old.rename(Path(aside) / "old")
            new.rename(old)


def _ours(old: Path, new: Path) -> Any:
    try:
        listed = set(json.loads((old / "run.json").read_bytes())["files"])
    except (OSError, ValueError, KeyError):
        listed = {"traceback.txt"}

    def ignore(directory: str, names: list[str]) -> list[str]:
        relative = {name: (Path(directory) / name).relative_to(old) for name in names}
        return [
            n for n, path in relative.items() if path.as_posix() in listed or (new / path).is_file()
        ]

    return ignore


def _write_run(folder: Path, settings: Settings, result: Result) -> None:
    findings, study = result.findings, settings.study
    metrics = {
        name: _plain(value) for name, value in findings.metrics.items() if math.isfinite(value)
    }
    (folder / "metrics.json").write_text(json.dumps(metrics, indent=1))
    config = yaml.safe_dump(settings.as_experiment(), allow_unicode=True, sort_keys=False)
    (folder / "config.yaml").write_text(f"# @package _global_\n{config}", encoding="utf-8")
    np.save(folder / "losses.npy", result.losses)
    if result.predictions is not None:
        result.predictions.to_csv(folder / "cate.csv", index=False)
    if result.traceback:
        (folder / "traceback.txt").write_text(result.traceback, encoding="utf-8")

    names = tables.file_names(findings.tables)
    for name, table in findings.tables.items():
        caption = "Synthetic outcomes. " * result.synthetic + findings.captions.get(name, "")
        findings.captions[name] = caption
        tables.write_table(folder, names[name], table, caption)
    if findings.figures:
        from catebench_experiments.figures import save_figure

        for name, draw in findings.figures.items():
            save_figure(folder / names[name], draw, findings.tables[name], result.synthetic)

    files = sorted(path for path in folder.rglob("*") if path.is_file())
    record = {
        "format_version": FORMAT_VERSION,
        "status": result.status,
        "reason": result.reason,
        "notes": findings.notes,
        "key": settings.key,
        "identity": settings.identity,
        "parameters": settings.flat,
        "data_title": study.title if study else "",
        "data_hash": study.sample.data_hash if study else "",
        "left_out": result.left_out,
        "synthetic": result.synthetic,
        "is_monte_carlo": settings.cell().design.is_monte_carlo,
        "versions": {"catebench": __version__, **library_versions()},
        "tables": {names[name]: findings.captions[name] for name in findings.tables},
        "figures": [names[name] for name in findings.figures],
        "files": {path.relative_to(folder).as_posix(): path.stat().st_size for path in files},
    }
    (folder / "run.json").write_text(json.dumps(record, indent=1, default=repr))


def _plain(value: float) -> float:
    return int(value) if float(value).is_integer() and abs(value) < 1e15 else float(value)
