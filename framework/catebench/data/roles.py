"""The columns that play a role in a study, and the rows that have what those roles need."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from catebench.core.errors import InputError
from catebench.data import validation
from catebench.data.columns import as_numbers, find_column


def find_roles(frame: pd.DataFrame, named: Mapping[str, Any]) -> dict[str, Any]:
    """The frame's column for each role that is named."""
    roles: dict[str, Any] = {}
    for role, name in named.items():
        if name is not None:
            column = find_column(frame.columns, name, f"{role} column")
            if other := next((key for key, used in roles.items() if used == column), None):
                raise InputError(f"'{column}' is both the {other} and the {role}. Change one.")
            roles[role] = column
    return roles


def kept_rows(
    no_treatment: np.ndarray, treatment: np.ndarray, outcome: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, dict[str, int]]:
    reasons = {
        "without a treatment": no_treatment,
        "in another arm": np.isnan(treatment),
        "without an outcome": np.isnan(outcome),
        "of zero weight": weight == 0,
    }
    kept, left_out = np.ones(len(outcome), dtype=bool), {}
    for reason, applies in reasons.items():
        if count := int((kept & applies).sum()):
            left_out[reason] = count
        kept &= ~applies
    return np.flatnonzero(kept), left_out


def known_propensities(frame: pd.DataFrame, column: Any, declared: Any) -> np.ndarray | None:
    if declared is None:
        return None
    if isinstance(declared, str):
        values = as_numbers(frame[column], "propensity")
        validation.check_complete(values, "propensity", declared)
    else:
        values = np.full(len(frame), float(declared))
    if not ((values > 0) & (values < 1)).all():
        raise InputError(
            f"The propensity '{declared}' must lie strictly between 0 and 1. "
            "Drop the rows that could only be in one arm."
        )
    return values
