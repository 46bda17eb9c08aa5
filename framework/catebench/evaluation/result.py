"""What one cell of a sweep produced."""

import errno
from dataclasses import dataclass, field
from traceback import format_exception
from typing import Literal

import numpy as np
import pandas as pd

from catebench.contracts.analysis import Findings
from catebench.core.errors import InputError, Unsupported
from catebench.evaluation.subject import Subject
from catebench.fitting.fit import Fit

Status = Literal["finished", "skipped", "failed"]


@dataclass
class Result:
    status: Status = "finished"
    reason: str = ""  # why it was skipped or failed, or why some replications or parts did
    findings: Findings = field(default_factory=Findings)
    subject: Subject = field(default_factory=Subject)
    left_out: dict[str, int] = field(default_factory=dict)  # rows, by reason
    # Independent terms whose mean ranks the cell: one per replication (NaN where it failed), or
    # one per cluster where the data are the same in each. Cells on the same draws are paired.
    losses: np.ndarray = field(default_factory=lambda: np.empty(0))
    # The only row-level output: held-out effects in the order of the input, or by replication.
    predictions: pd.DataFrame | None = None
    traceback: str = ""
    has_lost_parts: bool = False  # an analysis, a table or a figure failed
    draws: str = ""  # a hash of what the cell was judged on; only equal ones are compared
    started: float = 0.0  # in seconds since 1970
    ended: float = 0.0
    # For the caller in the same process; neither is stored.
    fit: Fit | None = None
    error: BaseException | None = None

    def lose(self, part: str, error: BaseException) -> None:
        """Record that one part failed. The rest of the result stands."""
        self.reason = f"{self.reason} {part} failed. {describe(error)}".strip()
        self.traceback += "".join(format_exception(error))
        self.has_lost_parts = True


def describe(error: BaseException) -> str:
    """With a refusal's keys as they were written, so that both doors store the same text."""
    if isinstance(error, InputError | Unsupported):
        return str(error.args[0]) if error.args else ""
    return f"{type(error).__name__}: {error}"


def raise_disk_errors(error: BaseException) -> None:
    """A full or read-only disk is no fault of the cell, and would fail all the others too."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EROFS):
        raise error
