"""What a worker does: run a cell, or a share of one, and store it."""

import time
from dataclasses import dataclass
from pathlib import Path

from catebench.core import reads
from catebench.core.cache import DiskCache
from catebench.core.fingerprint import is_built_in
from catebench.core.parallel import threads
from catebench.core.progress import ProgressLines, say
from catebench.core.wording import command_line
from catebench.evaluation.result import Result
from catebench.evaluation.settings import CellSettings
from catebench.library import saving
from catebench_experiments.processes import follow, obeying_signals


@dataclass(frozen=True)
class Job:
    settings: CellSettings
    title: str
    out: Path
    cache: DiskCache
    sources: str  # the hash of the data and the code, as the sweep was planned
    shard: tuple[int, int] | None = None  # which of how many; None runs the whole cell

    def run(self, position: int, n_jobs: int | None, parent: int) -> None:
        follow(parent)
        with command_line(), obeying_signals():
            started = time.monotonic()
            with ProgressLines(self.title) as progress, threads(n_jobs):
                cell = self.settings.cell(cache=self.cache, progress=progress)
                if self.shard is not None:
                    cell.fill_cache(*self.shard)
                    return
                result = cell.run(start=position)
            if self.sources != self.settings.sources():
                result = Result("failed", "The data or a plugin changed while the sweep ran.")
            plugins = [cell.design, cell.learner, cell.estimator, *cell.analyses]
            files_read = {} if all(map(is_built_in, plugins)) else reads.so_far()
            result, notices = saving.save_run(self.out, self.settings, result, files_read)
        seconds = time.monotonic() - started
        say(f"{self.title}: {result.status} in {seconds:.1f} s. {result.reason}".strip())
        for notice in notices:
            say(f"catebench: {notice}")
