"""Plan a sweep, run what is missing, and publish the results."""

import os
from concurrent.futures.process import BrokenProcessPool
from dataclasses import replace

import yaml

from catebench.core.cache import DiskCache
from catebench.core.errors import InputError
from catebench.core.parallel import core_count
from catebench.core.registry import registry
from catebench.display.report import write_report
from catebench.evaluation.result import Result
from catebench.results import stored, writing
from catebench.trees.warm_up import compile_engine
from catebench_experiments.cli import terminal
from catebench_experiments.sweeps.composing import Composer
from catebench_experiments.sweeps.jobs import Job, say
from catebench_experiments.sweeps.planning import Plan, plan
from catebench_experiments.tracking import logging_runs
from catebench_experiments.tracking.background import Logger


def run_sweep(composer: Composer, logger: Logger, only_show: bool = False) -> int:
    """The exit code is 1 if a cell failed, or none finished."""
    for problem in registry().problems:
        say(f"catebench: {problem}")
    sweep = plan(composer.configs(), composer.typed, composer.swept)
    if only_show:
        print(yaml.safe_dump_all([cell.values for cell in sweep.cells], allow_unicode=True), end="")
        return 0
    studies = {id(cell.study): cell.study for cell in sweep.cells if cell.study is not None}
    for study in studies.values():
        terminal.show_study(study)
    for cell in sweep.cells:
        cell.key  # noqa: B018 (builds every plugin, so that a bad setting stops the sweep here)

    logging_runs.check_server(sweep.name)
    logger.open_store()
    missing = [cell for cell in sweep.cells if not writing.is_complete(sweep.out, cell)]
    say(f"{len(sweep.cells)} cells, {len(missing)} to run, in {sweep.out}")
    if missing:
        _prepare(sweep)
        titles = [stored.run_title(sweep.labels(cell)) for cell in missing]
        numbered = [f"[{index}/{len(missing)}] {t}" for index, t in enumerate(titles, start=1)]
        jobs = [Job(*pair, sweep.out.resolve()) for pair in zip(missing, numbered, strict=True)]
        _run(composer, sweep, jobs)
    saved = stored.save_sweep(sweep)
    write_report(saved)
    try:
        logger.log(saved)
    finally:
        terminal.show_leaderboard(saved)
    terminal.show_next_steps(saved)
    statuses = {run.status for run in saved.runs}
    return int("failed" in statuses or "finished" not in statuses)


def _prepare(sweep: Plan) -> None:
    """Compile once for all workers, and let a design refuse its settings before any cell runs."""
    compile_engine()
    cache = DiskCache(stored.private_folder(sweep.out) / "cache")
    for settings in {cell.contest: cell for cell in sweep.cells}.values():
        try:
            settings.cell(cache=cache).draw(0)
        except InputError:
            raise
        except Exception:  # The cells that meet this again will record it.
            continue


def _run(composer: Composer, sweep: Plan, jobs: list[Job]) -> None:
    if sweep.shards > 1:
        shards = [
            replace(job, shard=(i, sweep.shards)) for job in jobs for i in range(sweep.shards)
        ]
        _launch(composer, sweep, shards)
    for job in jobs:
        writing.forget_failure(sweep.out, job.settings)
    if _launch(composer, sweep, jobs):
        return
    # A worker died and took the others' cells with it. Alone, only the guilty cell dies again.
    for job in jobs:
        if writing.has_run(sweep.out, job.settings):
            continue
        if not _launch(composer, sweep, [job], isolated=True):
            reason = "Its process died twice: it ran out of memory, crashed or was killed."
            writing.save_run(sweep.out, job.settings, Result("failed", reason))
            say(f"{job.title}: failed. {reason}")


def _launch(composer: Composer, sweep: Plan, jobs: list[Job], isolated: bool = False) -> bool:
    """Whether all workers survived."""
    workers = min(composer.local_workers(core_count()), len(jobs))
    n_jobs, parent = sweep.n_jobs or max(core_count() // workers, 1), os.getpid()
    if composer.launcher == "submitit_slurm":
        n_jobs = sweep.n_jobs or -1  # all the cores that Slurm gives the job

    def task(index: int) -> None:
        jobs[index].run(index, n_jobs, parent)

    folder = stored.private_folder(sweep.out) / "launcher"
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
