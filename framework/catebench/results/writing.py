"""Write a cell's result to its folder, and tell whether that is whole and current."""

import json
import math
import shutil
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from catebench import __version__
from catebench.core.sources import library_versions
from catebench.display import tables
from catebench.evaluation.result import Result
from catebench.results.stored import FORMAT_VERSION, locked, private_folder, read_record
from catebench_experiments.sweeps.cell_config import CellConfig


def has_run(out: Path, settings: CellConfig) -> bool:
    return _current_record(out, settings) is not None


def is_complete(out: Path, settings: CellConfig) -> bool:
    """Failures are not cached: a cell that failed, even in part, runs again."""
    record = _current_record(out, settings)
    return record is not None and (record["status"] == "skipped" or not record["reason"])


def forget_failure(out: Path, settings: CellConfig) -> None:
    if has_run(out, settings) and not is_complete(out, settings):
        (out / settings.folder / "run.json").unlink(missing_ok=True)


def save_run(out: Path, settings: CellConfig, result: Result) -> Result:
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


def _current_record(out: Path, settings: CellConfig) -> dict[str, Any] | None:
    """The stored run's record, if it answers these settings and all its files are whole."""
    folder = out / settings.folder
    try:
        record = read_record(folder / "run.json")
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


def _write_run(folder: Path, settings: CellConfig, result: Result) -> None:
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
        from catebench.display.figures import save_figure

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
