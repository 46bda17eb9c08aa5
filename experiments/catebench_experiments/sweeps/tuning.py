"""Tune an estimator with one of Hydra's optimising sweepers, such as Optuna's.

The swept settings of the estimator are searched. Every other swept key is a grid, and each of its
points is tuned by itself.
"""

import logging
import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from hydra.core.override_parser.types import Override

from catebench.core.errors import InputError
from catebench.core.progress import say
from catebench.core.randomness import derive_seed
from catebench.evaluation.settings import CellSettings
from catebench_experiments.sweeps import entering
from catebench_experiments.sweeps.composing import Composer, lines_of
from catebench_experiments.sweeps.jobs import Task
from catebench_experiments.sweeps.overrides import literal
from catebench_experiments.sweeps.planning import Plan, plan
from catebench_experiments.sweeps.running import prepare


def searched(composer: Composer) -> list[Override]:
    """Nothing under the basic sweeper."""
    if (sweeper := composer.choice("hydra/sweeper")) == "basic":
        return []
    swept = [one for one in composer.overrides if one.is_sweep_override()]
    if not (found := [one for one in swept if one.key_or_group.startswith("estimator.")]):
        raise InputError(
            f"hydra/sweeper={sweeper} has nothing to tune. Add --multirun, and a range for a "
            "setting of the estimator, such as 'estimator.min_leaf=int(interval(5,100))'."
        )
    if str(composer.master.hydra.sweeper.get("direction", "minimize")).endswith("maximize"):
        raise InputError("hydra.sweeper.direction must be minimize: the criterion is an error.")
    return found


def check(composer: Composer, grid: list[list[str]]) -> None:
    """Refuse a range whose ends the estimator would refuse."""
    ends = zip(*map(_ends, searched(composer)), strict=True)
    plan(composer, [[*lines, *chosen] for chosen in ends for lines in grid])


def tune(composer: Composer, sweep: Plan, task: Task, logs: Path) -> list[list[str]]:
    """The overrides of each tuned variant that has fresh rows to be scored on."""
    cells = {cell: own for cell in sweep.cells if (own := _own(searched(composer), cell))}
    prepare([*cells], task.cache)
    workers = min(entering.local_workers(composer), composer.master.hydra.sweeper.get("n_jobs", 1))
    task = replace(task, n_jobs=entering.threads_per_job(composer, workers, sweep.n_jobs))
    logging.getLogger("optuna.storages").setLevel(logging.WARNING)
    variants = []
    for number, (cell, own) in enumerate(cells.items()):
        name = cell["estimator"]["name"]
        say(f"[{number + 1}/{len(cells)}] Tuning {name} on {cell['design']['name']}.")
        lines = [*_sweeper_lines(composer, cell, workers), *sweep.cells[cell].lines, *lines_of(own)]
        folder = logs / f"tuning-{number}" if len(cells) > 1 else logs
        entering.run(composer, task.trial, lines, folder, multirun=True)
        trials = task.events.take("trial-")
        best = min(trials, key=lambda trial: trial["loss"])
        if math.isinf(best["loss"]):
            raise InputError(f"Every trial of {name} failed. {best['reason']} See {folder}.")
        prefixes = tuple(f"{one.get_key_element()}=" for one in own)
        chosen = [line for line in best["lines"] if line.startswith(prefixes)]
        say(f"The best of {len(trials)} trials: {' '.join(line.lstrip('+') for line in chosen)}")
        if _has_fresh_rows(cell, task):
            keys = literal([f"estimator.{_setting(one, name)}" for one in own])
            variants.append([*sweep.cells[cell].lines, *chosen, f"+_tuned={keys}"])
        else:
            say("It is not ranked, because these data have no rows that the tuning did not see.")
    return variants


def _own(search: list[Override], cell: CellSettings) -> list[Override]:
    name = cell["estimator"]["name"]
    return [one for one in search if _setting(one, name).partition(".")[0] in cell["estimator"]]


def _setting(override: Override, estimator: str) -> str:
    return override.key_or_group.removeprefix("estimator.").removeprefix(f"{estimator}.")


def _ends(override: Override) -> list[str]:
    if override.is_discrete_sweep():
        first, *others = override.sweep_string_iterator()
        values = [first, *others[-1:]] if others else [first, first]
    else:
        interval: Any = override.value()
        values = [interval.start, interval.end]
    return [f"{override.get_key_element()}={value}" for value in values]


def _sweeper_lines(composer: Composer, cell: CellSettings, workers: int) -> list[str]:
    """With a seeded search, the same command finds its trials in the cache."""
    hydra, lines = composer.master.hydra, []
    if hydra.sweeper.get("params"):  # They are among the overrides by now.
        lines.append("hydra.sweeper.params=null")
    if "seed" in hydra.sweeper.get("sampler", ()) and hydra.sweeper.sampler.seed is None:
        lines.append(f"hydra.sweeper.sampler.seed={derive_seed(cell['seed'], 'search')}")
    if composer.choice("hydra/launcher") == "joblib":
        lines += [f"hydra.launcher.n_jobs={workers}", "hydra.launcher.batch_size=1"]
    return lines


def _has_fresh_rows(cell: CellSettings, task: Task) -> bool:
    if not cell.is_monte_carlo:
        return False
    return cell.design.is_simulated or cell.cell(cache=task.cache).draw(0).validation is not None
