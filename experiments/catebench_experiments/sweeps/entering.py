"""Run a task through Hydra's own entry point, with its launcher, sweeper, callbacks and logs."""

import logging
import os
import sys
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import hydra
from hydra.core.plugins import Plugins
from omegaconf import OmegaConf

from catebench.core.parallel import core_count
from catebench_experiments.sweeps.composing import Composer, OwnFolders
from catebench_experiments.sweeps.overrides import literal
from catebench_experiments.sweeps.resolving import plain_errors
from hydra_plugins.catebench_sweeper import PlannedSweeper

PLANNED = f"hydra.sweeper._target_={PlannedSweeper.__module__}.{PlannedSweeper.__name__}"
_USUAL_FOLDER = "logs/${now:%Y-%m-%d_%H-%M-%S}"  # as in conf/config.yaml


def enter(task: Callable[..., Any], arguments: list[str], config_name: str = "config") -> None:
    # Hydra does not scan an editable installation, and a launcher resets what was registered.
    for plugin in (PlannedSweeper, OwnFolders):
        Plugins.instance().register(plugin)
    with _as_command(arguments), _unchecked_help(), plain_errors():
        hydra.main("pkg://catebench_conf", config_name, version_base="1.3")(task)()


def run(
    composer: Composer, task: Callable[..., Any], lines: list[str], logs: Path, multirun: bool
) -> None:
    folder = f"hydra.{'sweep' if multirun else 'run'}.dir={literal(str(logs.resolve()))}"
    arguments = [*["--multirun"] * multirun, *composer.hydra_lines, folder, *lines]
    enter(task, arguments, composer.config_name)


def log_folder(composer: Composer, out: Path) -> Path:
    """Where the user has sent Hydra's output, or else a new folder within `out`."""
    for mode in ("sweep", "run") if composer.multirun else ("run", "sweep"):
        node = composer.master.hydra[mode]
        typed: Any = OmegaConf.to_container(node)
        if typed["dir"] != _USUAL_FOLDER:
            with plain_errors():
                return Path(str(node.dir)).expanduser()
    return out / "logs" / f"{composer.started:%Y-%m-%d_%H-%M-%S}"


def local_workers(composer: Composer) -> int:
    """How many jobs may run at once on this machine."""
    if (launcher := composer.choice("hydra/launcher")) != "joblib":
        return 1 if launcher == "basic" else core_count()
    wanted = composer.master.hydra.launcher.n_jobs
    return wanted if wanted > 0 else max(core_count() + 1 + wanted, 1)


def threads_per_job(composer: Composer, workers: int, wanted: int | None) -> int:
    if composer.choice("hydra/launcher") == "submitit_slurm":
        return wanted or -1  # all the cores that Slurm gives the job
    return wanted or max(core_count() // workers, 1)


@contextmanager
def _unchecked_help() -> Iterator[None]:
    """Hydra 1.3 gives argparse a help text that is no string, which Python 3.14 refuses."""
    parser: Any = ArgumentParser
    parser._check_help = lambda *_: None
    try:
        yield
    finally:
        del parser._check_help  # The class inherits the real one.


@contextmanager
def _as_command(arguments: list[str]) -> Iterator[None]:
    """Hydra reads `sys.argv`, would print errors and exit, and leaves a job's log file open."""
    root, argv = logging.getLogger(), sys.argv
    handlers, level = root.handlers.copy(), root.level
    sys.argv, os.environ["HYDRA_FULL_ERROR"] = ["catebench", *arguments], "1"
    try:
        yield
    finally:
        for handler in set(root.handlers) - set(handlers):
            handler.close()
        sys.argv, root.handlers = argv, handlers
        root.setLevel(level)
