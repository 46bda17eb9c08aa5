"""What a worker does: run a cell, or a share of one, and store it."""

import sys
import time
from dataclasses import dataclass
from pathlib import Path

from catebench.core.cache import DiskCache
from catebench.core.parallel import threads
from catebench.core.wording import command_line
from catebench.evaluation.result import Result
from catebench.results import stored, writing
from catebench_experiments.sweeps.cell_config import CellConfig
from catebench_experiments.sweeps.processes import follow

SECONDS_BETWEEN_LINES = 5


@dataclass(frozen=True)
class Job:
    settings: CellConfig
    title: str
    out: Path
    shard: tuple[int, int] | None = None  # which of how many; None runs the whole cell

    @command_line()
    def run(self, position: int, n_jobs: int | None, parent: int) -> None:
        follow(parent)
        started = last_line = time.monotonic()

        def progress(stage: str, done: int, total: int) -> None:
            nonlocal last_line
            if time.monotonic() - last_line > SECONDS_BETWEEN_LINES and done < total:
                last_line = time.monotonic()
                say(f"  {self.title}: {stage} {done} of {total}")

        cache = DiskCache(stored.private_folder(self.out) / "cache")
        cell = self.settings.cell(cache=cache, progress=progress)
        with threads(n_jobs):
            if self.shard is not None:
                cell.fill_cache(*self.shard)
                return
            result = cell.run(start=position)
        if self.settings.key != CellConfig(self.settings.values).key:
            result = Result("failed", "The data or a plugin changed while the sweep ran.")
        result = writing.save_run(self.out, self.settings, result)
        seconds = time.monotonic() - started
        say(f"{self.title}: {result.status} in {seconds:.1f} s. {result.reason}".strip())


def say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
