"""Hydra's task: from a job's config to its criterion."""

import logging
import math
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

from catebench.core import reads
from catebench.core.cache import DiskCache
from catebench.core.errors import InputError
from catebench.core.fingerprint import is_built_in
from catebench.core.parallel import threads
from catebench.core.progress import ProgressLines, say
from catebench.core.randomness import derive_seed
from catebench.core.wording import command_line
from catebench.display.rendering import shared
from catebench.evaluation.result import Result
from catebench.evaluation.settings import CellSettings
from catebench.library import saving
from catebench_experiments.processes import follow, obeying_signals
from catebench_experiments.sweeps.planning import cells_of
from catebench_experiments.sweeps.resolving import with_defaults
from catebench_experiments.tracking.events import Events

log = logging.getLogger("catebench")


@dataclass(frozen=True)
class Task:
    """What the jobs of one command share."""

    out: Path
    cache: DiskCache
    events: Events
    started: datetime
    parent: int
    commit: str
    n_jobs: int | None = None
    # By its folder, each planned cell's title and the hash of its data and code.
    planned: Mapping[str, tuple[str, str]] = field(default_factory=dict)

    def __call__(self, config: DictConfig) -> float:
        """Run and store a cell. The config's `_shard` asks only for a share of its fits."""
        with self._job(config) as settings:
            if settings.folder not in self.planned:
                raise InputError("A setting has another value in its job than when it was planned.")
            if "_shard" not in config:
                return self._run(settings)
            with ProgressLines(self.planned[settings.folder][0]) as progress:
                settings.cell(cache=self.cache, progress=progress).fill_cache(*config._shard)
            return math.nan

    def trial(self, config: DictConfig) -> float:
        """A candidate's error, on other rows than it will be scored on. Only its fits are kept."""
        with self._job(config) as settings:
            cell = settings.cell(cache=self.cache, is_tuning=True)
            seed = derive_seed(cell.seed, "tuning") if cell.design.is_simulated else cell.seed
            result = replace(cell, seed=seed, analyses=(), measures=()).run()
        metrics, hydra = result.findings.metrics, HydraConfig.get()
        loss = math.inf if result.reason else metrics.get("cate_mse", metrics["r_loss"])
        log.info("Tuning error %s. %s\n%s", loss, result.reason, result.traceback)
        say(f"  Trial {hydra.job.num + 1}: {result.reason or f'error {loss:.4g}'}")
        found = {"lines": list(hydra.overrides.task), "loss": loss, "reason": result.reason}
        self.events.write(f"trial-{hydra.job.num}", "trial", found)
        return loss

    @contextmanager
    def _job(self, config: DictConfig) -> Iterator[CellSettings]:
        follow(self.parent)
        with command_line(), obeying_signals(), threads(self.n_jobs):
            values: Any = OmegaConf.to_container(config)
            yield cells_of(with_defaults(values), self.started)[0]

    def _run(self, settings: CellSettings) -> float:
        (title, sources), started = self.planned[settings.folder], time.monotonic()
        folder = saving.run_folder(self.out, settings).name
        record = saving.run_record(settings, Result(started=time.time())) | {"commit": self.commit}
        self.events.write(folder, "start", {"title": title.partition("] ")[2], "record": record})
        log.info("%s: started. Its folder is %s.", title, folder)

        def on_replication(number: int, values: dict[str, float]) -> None:
            log.info("Replication %d: score_mse %.6g", number, values["score_mse"])
            if settings["replications"] > 1:
                found = {"number": number, "values": values, "time": time.time()}
                self.events.write(folder, "replication", found)

        with ProgressLines(title) as progress:
            hooks = {"progress": progress, "on_replication": on_replication, "sharing": shared}
            cell = settings.cell(cache=self.cache, **hooks)
            result = cell.run(start=_job_number())
        if sources != settings.sources():
            result = Result("failed", "The data or a plugin changed while the sweep ran.")
        if chosen := [f"{key}={settings.flat[key]}" for key in settings.values.get("tuned", ())]:
            where = "other draws" if cell.design.is_simulated else "the training rows"
            result.findings.notes.append(f"Tuned on {where} to {', '.join(chosen)}.")
        plugins = [cell.design, cell.learner, cell.estimator, *cell.analyses, *cell.measures]
        files_read = {} if all(map(is_built_in, plugins)) else reads.so_far()
        result, notices = saving.save_run(self.out, settings, result, files_read, self.commit)
        self.events.write(folder, "end", {})

        line = f"{title}: {result.status} in {time.monotonic() - started:.1f} s. {result.reason}"
        line += f" See {self.out / folder / 'traceback.txt'}" * bool(result.traceback)
        log.info("%s\n%s", line, result.traceback)
        for text in [line.strip(), *(f"catebench: {notice}" for notice in notices)]:
            say(text)
        metrics = result.findings.metrics
        return metrics.get("cate_mse", metrics.get("score_mse", math.nan))


def _job_number() -> int:
    """A single run has none."""
    hydra: Any = HydraConfig.get()
    return int(OmegaConf.select(hydra, "job.num", default=0))
