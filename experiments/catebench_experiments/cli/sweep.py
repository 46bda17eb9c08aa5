"""The sweep command: plan, tune, run what is missing, publish and log the results."""

import os
import subprocess
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

from catebench.core.cache import DiskCache
from catebench.core.progress import say
from catebench.core.registry import registry
from catebench.library import saving
from catebench.results.own_files import private_folder
from catebench.results.stored import read_sweep_record
from catebench_experiments.cli import terminal
from catebench_experiments.sweeps import entering, tuning
from catebench_experiments.sweeps.composing import Composer
from catebench_experiments.sweeps.jobs import Task
from catebench_experiments.sweeps.planning import Plan, plan
from catebench_experiments.sweeps.running import run_cells
from catebench_experiments.tracking import logging_runs
from catebench_experiments.tracking.background import Logger
from catebench_experiments.tracking.events import Events

MANY_CELLS = 100


def planned(composer: Composer) -> Plan:
    """Every cell, checked. Under an optimiser these are the estimators before tuning."""
    for problem in registry().problems:
        say(f"catebench: {problem}")
    searched = tuning.searched(composer)
    grid = composer.combinations(one for one in composer.overrides if one not in searched)
    if len(grid) >= MANY_CELLS:
        say(f"Planning {len(grid):,} cells.")
    if searched:
        tuning.check(composer, grid)
    return plan(composer, grid)


def run_sweep(composer: Composer, logger: Logger) -> int:
    """The exit code is 1 if a cell or a part of one failed, or none finished."""
    sweep = planned(composer)
    for cell in {cell.data_settings: cell for cell in sweep.cells}.values():
        if cell.study is not None:
            terminal.show_study(cell.study)

    read_sweep_record(sweep.out)  # A folder that cannot be added to is refused before any fit.
    logs = entering.log_folder(composer, sweep.out)
    logging_runs.check_server(sweep.name)
    (private := private_folder(sweep.out).resolve()).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=private, prefix="events") as folder:
        cache = DiskCache(private / "cache", uuid.uuid4().hex if sweep.force else None)
        events = Events(Path(folder))
        task = Task(private.parent, cache, events, composer.started, os.getpid(), _commit())
        if tuning.searched(composer):
            variants = tuning.tune(composer, sweep, task, logs)
            untuned = [point.lines for point in sweep.cells.values()]
            sweep, logs = plan(composer, untuned + variants), logs / "scored"
        missing = [c for c in sweep.cells if sweep.force or not saving.is_complete(sweep.out, c)]
        say(f"{len(sweep.cells)} cells, {len(missing)} to run, in {sweep.out}")
        with logger.following(events, task.out, sweep.name):
            if missing:
                run_cells(composer, sweep, missing, task, logs)
            events.write("done", "done", {})
            published = saving.publish(sweep.out, sweep.name, [*sweep.cells])
            try:
                logger.log(published)
            finally:
                terminal.show_leaderboard(published)
    terminal.show_next_steps(published)
    latest = set(published.latest)
    runs = [run for run in published.sweep.runs if run.folder.name in latest]
    has_failed = any(run.status == "failed" or run.record["has_lost_parts"] for run in runs)
    return int(has_failed or not any(run.status == "finished" for run in runs))


def _commit() -> str:
    """Of the repository around the working folder, with `-dirty` if a tracked file was changed."""
    command = ["git", "describe", "--always", "--dirty", "--abbrev=64", "--exclude=*"]
    with suppress(OSError, subprocess.SubprocessError):
        return subprocess.run(command, capture_output=True, text=True, timeout=10).stdout.strip()
    return ""
