"""What a worker does: run a cell, or a share of one, and store it."""

import sys
import time
from dataclasses import dataclass
from pathlib import Path

from catebench.cache import DiskCache
from catebench.parallel import threads
from catebench.result import Result
from catebench_experiments import run_folders, storage
from catebench_experiments.processes import follow
from catebench_experiments.settings import Settings

SECONDS_BETWEEN_LINES = 5


@dataclass(frozen=True)
class Job:
    settings: Settings
    title: str
    out: Path
    shard: tuple[int, int] | None = None  # which of how many; None runs the whole cell

    def run(self, position: int, n_jobs: int | None, parent: int) -> None:
        follow(parent)
        started = last_line = time.monotonic()

        def progress(stage: str, done: int, total: int) -> None:
            nonlocal last_line
            if time.monotonic() - last_line > SECONDS_BETWEEN_LINES and done < total:
                last_line = time.monotonic()
                say(f"  {self.title}: {stage} {done} of {total}")

        cache = DiskCache(storage.private_folder(self.out) / "cache")
        cell = self.settings.cell(cache=cache, progress=progress)
        with threads(n_jobs):
            if self.shard is not None:
                cell.fill_cache(*self.shard)
                return
            result = cell.run(start=position)
        if self.settings.key != Settings(self.settings.values).key:
            result = Result("failed", "The data or a plugin changed while the sweep ran.")
        result = run_folders.save_run(self.out, self.settings, result)
        seconds = time.monotonic() - started
        say(f"{self.title}: {result.status} in {seconds:.1f} s. {result.reason}".strip())


def say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
