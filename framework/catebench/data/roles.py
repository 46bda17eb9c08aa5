"""The columns that play a role in a study, and the rows that have what those roles need."""

import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from catebench.core.errors import InputError
from catebench.data.columns import Names, as_numbers, find_column, find_columns, listed, plain_name

ESTIMATED = "estimated"  # as `propensity`: it is learned, also within declared blocks
MIN_PROPENSITY = 1e-6


def find_roles(frame: pd.DataFrame, named: Mapping[str, Any]) -> dict[str, Any]:
    """The frame's column for each role that is named. Several are "block", "block 2" and so on."""
    columns = dict(named)
    for number, name in enumerate(listed(named.get("outcome")), start=1):
        columns["outcome" if number == 1 else f"outcome {number}"] = name
    if not isinstance(named.get("propensity"), str) or named["propensity"] == ESTIMATED:
        columns["propensity"] = None
    if (blocks := columns.pop("blocks", None)) is not None:
        for number, name in enumerate(find_columns(frame, blocks, "data.blocks", {}), start=1):
            columns["block" if number == 1 else f"block {number}"] = name
    roles: dict[str, Any] = {}
    for role, name in columns.items():
        if name is not None:
            column = find_column(frame.columns, name, f"{role} column")
            others = [key for key, used in roles.items() if used == column]
            if role.startswith("block"):
                others = [key for key in others if key not in ("cluster", "propensity", "weight")]
            if others:
                raise InputError(f"'{column}' is both the {others[0]} and the {role}. Change one.")
            roles[role] = column
    return roles


def block_columns(roles: Mapping[str, Any]) -> list[Any]:
    return [column for role, column in roles.items() if role.startswith("block")]


def outcome_columns(roles: Mapping[str, Any]) -> list[Any]:
    return [column for role, column in roles.items() if role.startswith("outcome")]


def find_covariates(
    frame: pd.DataFrame, names: Names, words: str, roles: Mapping[str, Any]
) -> list[Any]:
    """A pattern passes over every column with a role, but a block may be named as a covariate."""
    names = list(names) if np.iterable(names) and not isinstance(names, str) else [names]
    named = {plain_name(name) for name in names}
    allowed = [column for column in block_columns(roles) if plain_name(column) in named]
    taken = {column: role for role, column in roles.items() if column not in allowed}
    return find_columns(frame, names, words, taken)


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


def known_propensities(
    frame: pd.DataFrame, rows: np.ndarray, roles: Mapping[str, Any], declared: Any
) -> np.ndarray | None:
    if declared in (None, ESTIMATED):
        return None
    if "propensity" in roles:
        values = as_numbers(frame[roles["propensity"]].iloc[rows], "propensity")
    elif isinstance(declared, numbers.Real):
        values = np.full(len(rows), float(declared))
    else:
        raise InputError(f"data.propensity is {declared!r}. Give a number or a column's name.")
    if not ((values >= MIN_PROPENSITY) & (values <= 1 - MIN_PROPENSITY)).all():
        raise InputError(
            f"data.propensity '{declared}' must lie strictly between 0 and 1, by at least "
            f"{MIN_PROPENSITY:f}. Drop the rows that could only be in one arm."
        )
    return values
