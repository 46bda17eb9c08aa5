"""Repeated splits: the same rows, predicted again and again under new folds."""

from collections.abc import Iterator
from dataclasses import dataclass

from catebench.contracts.held_out import Split
from catebench.fitting.bootstrap import Progress
from catebench.fitting.fit import Fit


@dataclass
class Splits:
    fit: Fit
    count: int | None = None
    progress: Progress = lambda *_: None

    def __iter__(self) -> Iterator[Split]:
        return iter(())
