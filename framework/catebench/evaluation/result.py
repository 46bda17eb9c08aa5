"""What one cell of a sweep produced."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from catebench.contracts.analysis import Findings

Status = Literal["finished", "skipped", "failed"]


@dataclass
class Result:
    status: Status = "finished"
    reason: str = ""  # why it was skipped or failed, or why some replications did
    findings: Findings = field(default_factory=Findings)
    synthetic: bool = False
    left_out: dict[str, int] = field(default_factory=dict)  # rows, by reason
    # Independent terms whose mean ranks the cell: one per replication (NaN where it failed), or
    # one per cluster where the data are the same in each. Cells on the same draws are paired.
    losses: np.ndarray = field(default_factory=lambda: np.empty(0))
    # The only row-level output: held-out effects in the order of the input.
    predictions: pd.DataFrame | None = None
    traceback: str = ""
