"""Run a sweep's cells through Hydra, so that one that dies loses only itself."""

from collections.abc import Callable, Sequence
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hydra.core.utils import JobReturn
from omegaconf import DictConfig

from catebench.core.cache import DiskCache
from catebench.core.errors import InputError
from catebench.core.paths import shareable
from catebench.core.progress import say
from catebench.evaluation.result import Result
from catebench.evaluation.settings import CellSettings
from catebench.library import saving
from catebench.results.labels import labels_of, run_title
from catebench.trees.warm_up import compile_engine
from catebench_experiments.sweeps import entering
from catebench_experiments.sweeps.composing import Composer, lines_of
from catebench_experiments.sweeps.jobs import Task
from catebench_experiments.sweeps.planning import Plan

Launch = Callable[[Task, Sequence[Sequence[str]], int, dict[str, Any]], list[JobReturn]]


def run_cells(
    composer: Composer, sweep: Plan, cells: list[CellSettings], task: Task, logs: Path
) -> None:
    prepare(cells, task.cache)
    labels = labels_of([shareable(cell.flat | dict(cell.shown)) for cell in sweep.cells])
    titles = dict(zip(sweep.cells, map(run_title, labels), strict=True))
    planned = {
        cell.folder: (f"[{number}/{len(cells)}] {titles[cell]}", cell.sources())
        for number, cell in enumerate(cells, start=1)
    }
    task = replace(task, planned=planned)
    if _is_single_run(composer, sweep):
        saving.mark_outdated(sweep.out, cells[0])
        task = replace(task, n_jobs=sweep.n_jobs)
        entering.run(composer, task, sweep.cells[cells[0]].lines, logs, multirun=False)
    else:
        lines = [entering.PLANNED, *lines_of(composer.overrides)]
        entering.run(composer, _Planned(composer, sweep, cells, task), lines, logs, multirun=True)


def prepare(cells: list[CellSettings], cache: DiskCache) -> None:
    """Compile once for all workers, and let a design refuse its settings before any cell runs."""
    compile_engine()
    for settings in {(cell.data_settings, str(cell["design"])): cell for cell in cells}.values():
        try:
            settings.cell(cache=cache).draw(0)
        except InputError:
            raise
        except Exception:  # The cells that meet this again will record it.
            continue


def _is_single_run(composer: Composer, sweep: Plan) -> bool:
    is_local = composer.choice("hydra/launcher") in ("joblib", "basic")
    return len(sweep.cells) == sweep.shards == 1 and is_local and not composer.is_multirun


@dataclass
class _Planned:
    """The task as `PlannedSweeper` takes it."""

    composer: Composer
    sweep: Plan
    cells: list[CellSettings]
    task: Task
    launched: int = 0

    def __call__(self, config: DictConfig) -> float:
        return self.task(config)

    def drive(self, launch: Launch) -> None:
        out, shards = self.sweep.out, self.sweep.shards
        jobs = [self.sweep.cells[cell].lines for cell in self.cells]
        if shards > 1:
            shares = [[*job, f"+_shard=[{i},{shards}]"] for job in jobs for i in range(shards)]
            self._survives(launch, shares)
        for cell in self.cells:
            saving.mark_outdated(out, cell)
        if self._survives(launch, jobs):
            return
        # A worker died and took the others' cells with it. Alone, only the guilty cell dies again.
        for cell, job in zip(self.cells, jobs, strict=True):
            if not (saving.current_record(out, cell) or self._survives(launch, [job], alone=True)):
                reason = (
                    "Its process died twice: it ran out of memory or time, crashed or was killed."
                )
                saving.save_run(out, cell, Result("failed", reason))
                say(f"{self.task.planned[cell.folder][0]}: failed. {reason}")

    def _survives(self, launch: Launch, jobs: list[list[str]], alone: bool = False) -> bool:
        launcher = self.composer.choice("hydra/launcher")
        workers = min(entering.local_workers(self.composer), len(jobs))
        n_jobs = entering.threads_per_job(self.composer, workers, self.sweep.n_jobs)
        # joblib runs a single worker's jobs in this process.
        settings = {"n_jobs": 2 if alone else workers, "batch_size": "1"}
        first, self.launched = self.launched, self.launched + len(jobs)
        try:
            task = replace(self.task, n_jobs=n_jobs)
            for returned in launch(task, jobs, first, settings if launcher == "joblib" else {}):
                _ = returned.return_value  # This raises what the job raised.
        except InputError, OSError:
            raise
        except Exception as error:
            # submitit is optional, so its error for a job that left no result is known by name.
            if (
                isinstance(error, BrokenProcessPool)
                or type(error).__name__ == "UncompletedJobError"
            ):
                return False
            raise InputError(f"The launcher {launcher} failed: {error}") from error
        return True
