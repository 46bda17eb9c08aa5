"""Run a sweep's cells through the launcher, so that one that dies loses only itself."""

import os
import uuid
from concurrent.futures.process import BrokenProcessPool
from dataclasses import replace

from catebench.core.cache import DiskCache
from catebench.core.errors import InputError
from catebench.core.parallel import core_count
from catebench.core.paths import shareable
from catebench.core.progress import say
from catebench.evaluation.result import Result
from catebench.evaluation.settings import CellSettings
from catebench.library import saving
from catebench.results.labels import labels_of, run_title
from catebench.results.own_files import private_folder
from catebench.trees.warm_up import compile_engine
from catebench_experiments.sweeps.composing import Composer
from catebench_experiments.sweeps.jobs import Job
from catebench_experiments.sweeps.planning import Plan


def run_cells(composer: Composer, sweep: Plan, cells: list[CellSettings]) -> None:
    jobs = _jobs(sweep, cells)
    if sweep.shards > 1:
        shards = [
            replace(job, shard=(i, sweep.shards)) for job in jobs for i in range(sweep.shards)
        ]
        _launch(composer, sweep, shards)
    for job in jobs:
        saving.mark_outdated(sweep.out, job.settings)
    if _launch(composer, sweep, jobs):
        return
    # A worker died and took the others' cells with it. Alone, only the guilty cell dies again.
    for job in jobs:
        if saving.current_record(sweep.out, job.settings):
            continue
        if not _launch(composer, sweep, [job], isolated=True):
            reason = "Its process died twice: it ran out of memory or time, crashed or was killed."
            saving.save_run(sweep.out, job.settings, Result("failed", reason))
            say(f"{job.title}: failed. {reason}")


def _jobs(sweep: Plan, missing: list[CellSettings]) -> list[Job]:
    out = sweep.out.resolve()
    cache = DiskCache(private_folder(out) / "cache", uuid.uuid4().hex if sweep.force else None)
    _prepare(missing, cache)
    labels = labels_of([shareable(cell.flat) for cell in sweep.cells])
    titles = dict(zip(sweep.cells, map(run_title, labels), strict=True))
    return [
        Job(cell, f"[{number}/{len(missing)}] {titles[cell]}", out, cache, cell.sources())
        for number, cell in enumerate(missing, start=1)
    ]


def _prepare(cells: list[CellSettings], cache: DiskCache) -> None:
    """Compile once for all workers, and let a design refuse its settings before any cell runs."""
    compile_engine()
    for settings in {(cell.data_settings, str(cell["design"])): cell for cell in cells}.values():
        try:
            settings.cell(cache=cache).draw(0)
        except InputError:
            raise
        except Exception:  # The cells that meet this again will record it.
            continue


def _launch(composer: Composer, sweep: Plan, jobs: list[Job], isolated: bool = False) -> bool:
    """Whether all workers survived."""
    workers = min(composer.local_workers(core_count()), len(jobs))
    n_jobs, parent = sweep.n_jobs or max(core_count() // workers, 1), os.getpid()
    if composer.launcher == "submitit_slurm":
        n_jobs = sweep.n_jobs or -1  # all the cores that Slurm gives the job

    def task(index: int) -> None:
        jobs[index].run(index, n_jobs, parent)

    folder = private_folder(sweep.out) / "launcher"
    try:
        # joblib runs a single worker's jobs in this process.
        composer.launch(task, len(jobs), folder, 2 if isolated else workers)
    except (InputError, OSError):
        raise
    except Exception as error:
        # submitit is optional, so its error for a job that left no result is known by name.
        if isinstance(error, BrokenProcessPool) or type(error).__name__ == "UncompletedJobError":
            return False
        raise InputError(f"The launcher {composer.launcher} failed: {error}") from error
    return True
