"""The sweep command: plan, run what is missing, publish and log the results."""

import yaml

from catebench.core.progress import say
from catebench.core.registry import registry
from catebench.library import saving
from catebench.results.stored import read_sweep_record
from catebench_experiments.cli import terminal
from catebench_experiments.sweeps.composing import Composer
from catebench_experiments.sweeps.planning import plan
from catebench_experiments.sweeps.running import run_cells
from catebench_experiments.tracking import logging_runs
from catebench_experiments.tracking.background import Logger

MANY_CELLS = 100


def run_sweep(composer: Composer, logger: Logger, only_show: bool = False) -> int:
    """The exit code is 1 if a cell or a part of one failed, or none finished."""
    for problem in registry().problems:
        say(f"catebench: {problem}")
    if composer.count >= MANY_CELLS:
        say(f"Planning {composer.count:,} cells.")
    sweep = plan(composer.configs(), composer.typed, composer.swept)
    if only_show:
        dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)  # PyYAML may lack its C part.
        values = [cell.values for cell in sweep.cells]
        print(yaml.dump_all(values, Dumper=dumper, allow_unicode=True), end="")
        return 0
    for cell in {cell.data_settings: cell for cell in sweep.cells}.values():
        if cell.study is not None:
            terminal.show_study(cell.study)

    read_sweep_record(sweep.out)  # A folder that cannot be added to is refused before any fit.
    logging_runs.check_server(sweep.name)
    logger.open_store()
    missing = [c for c in sweep.cells if sweep.force or not saving.is_complete(sweep.out, c)]
    say(f"{len(sweep.cells)} cells, {len(missing)} to run, in {sweep.out}")
    if missing:
        run_cells(composer, sweep, missing)
    published = saving.publish(sweep.out, sweep.name, sweep.cells)
    try:
        logger.log(published)
    finally:
        terminal.show_leaderboard(published)
    terminal.show_next_steps(published)
    latest = set(published.latest)
    runs = [run for run in published.sweep.runs if run.folder.name in latest]
    has_failed = any(run.status == "failed" or run.record["has_lost_parts"] for run in runs)
    return int(has_failed or not any(run.status == "finished" for run in runs))
