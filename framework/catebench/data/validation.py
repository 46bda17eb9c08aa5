"""The checks that a sample passes once, before any estimator sees it."""

import numpy as np
import pandas as pd

from catebench.core.errors import InputError
from catebench.data.schema import Schema
from catebench.stats.averages import count_clusters

MAX_ROWS = 5_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 300_000_000
MIN_CLUSTERS = 10
MIN_CLUSTERS_PER_ARM = 4


def check_size(rows: int, columns: int) -> None:
    sizes = [(rows, MAX_ROWS, "rows"), (columns, MAX_COLUMNS, "covariates, counting each level")]
    for size, limit, what in [*sizes, (rows * columns, MAX_CELLS, "cells (rows times columns)")]:
        if size > limit:
            raise InputError(
                f"The data have {size:,} {what}; the limit is {limit:,}. Use a part of them."
            )


def check_complete(values: np.ndarray | pd.Series, role: str, name: object) -> None:
    if count := pd.isna(values).sum():
        raise InputError(
            f"The {role} '{name}' is missing in {count} of the rows. Fill those in, or drop them."
        )


def check_arms(
    treatment: np.ndarray, cluster: np.ndarray, treatment_name: object, cluster_name: object
) -> None:
    unit = "rows" if cluster_name is None else f"clusters in '{cluster_name}'"
    cure = "Add data" + ("." if cluster_name is None else ", or cluster at a finer level.")
    counts = {arm: count_clusters(cluster[treatment == arm]) for arm in (0, 1)}
    if min(counts.values()) and (total := count_clusters(cluster)) < MIN_CLUSTERS:
        raise InputError(f"Too few {unit}: {total}, and at least {MIN_CLUSTERS} are needed. {cure}")
    for arm, word in enumerate(["control", "treated"]):
        if counts[arm] < MIN_CLUSTERS_PER_ARM:
            raise InputError(
                f"Too few {unit}: the {word} arm of '{treatment_name}' has {counts[arm]} with an "
                f"outcome and a weight, and each arm needs {MIN_CLUSTERS_PER_ARM}. {cure}"
            )


def check_no_copies(schema: Schema, codes: np.ndarray, roles: dict[str, np.ndarray]) -> None:
    """Refuse a covariate that is the treatment or the outcome under another name or scale."""
    for covariate, column in zip(schema.covariates, codes.T, strict=True):
        known = ~np.isnan(column)
        if known.sum() < max(MIN_CLUSTERS, len(column) / 2):
            continue
        rows = slice(None) if known.all() else known
        centred = column[rows] - column[rows].mean()
        for role, values in roles.items():
            other = values[rows] - values[rows].mean()
            limit = (centred @ centred) * (other @ other)
            if limit > 0 and (centred @ other) ** 2 >= (1 - 1e-9) * limit:
                raise InputError(
                    f"The covariate '{covariate.name}' is a copy of the {role}. "
                    "Remove it from the covariates."
                )
