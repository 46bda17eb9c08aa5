"""Rows that are copies of others, and covariates that are made from the outcome."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from catebench.core.randomness import generator
from catebench.data.assignment import joint_levels, mean_by
from catebench.data.design_checks import Covariates, refuse
from catebench.data.privacy import singles_out
from catebench.data.schema import Schema
from catebench.stats.ridge import standardised

_ROWS_EXAMINED = 5000


def check_copies(data: Covariates) -> None:
    """Refuse rows of different clusters that are alike more often than by coincidence."""
    rows = data.rows
    pattern = joint_levels(data.codes)
    whole = joint_levels({"x": pattern, "d": rows.treatment, "y": rows.outcome})
    distinct = ~pd.DataFrame({"row": whole, "cluster": rows.cluster}).duplicated().to_numpy()
    counts = np.bincount(whole[distinct])
    if counts.max() == 1:
        return

    def telling_copies(treatment: np.ndarray, outcome: np.ndarray) -> int:
        """Copies that hold a value which no other row has. Common values coincide by nature."""
        columns = [*data.codes[distinct].T, outcome]
        level = joint_levels({"x": pattern[distinct], "d": treatment, "y": outcome})
        size = np.bincount(level)[level]
        values = (pd.factorize(column, use_na_sentinel=False)[0] for column in columns)
        is_telling = np.any([np.bincount(value)[value] == size for value in values], axis=0)
        return int(is_telling.sum() - len(np.unique(level[is_telling])))

    d, y = rows.treatment[distinct], rows.outcome[distinct]
    order = generator(0, "copies").permutation(len(d))
    copies, by_chance = telling_copies(d, y), telling_copies(d[order], y[order])
    # Stacking a file, or one arm of it, also shows where all values are common.
    by_arm = [counts[np.unique(whole[rows.treatment == arm])] for arm in (0, 1)]
    is_stacked = any(len(part) >= 15 and np.gcd.reduce(part) > 1 for part in by_arm)
    if is_stacked or copies - by_chance > max(0.03 * len(d), 4 * np.sqrt(copies + by_chance)):
        refuse(
            "copies",
            f"{counts.sum() - len(counts):,} rows repeat another row's outcome, treatment and "
            "covariates, as after stacking, merging or upsampling. Each copy would count as new "
            "evidence. Drop the copies, or name the id that they share in data.cluster.",
        )


def check_outcome(data: Covariates) -> None:
    """Refuse a covariate that is a function of the outcome, or the outcome of covariates."""
    rows = generator(0, "outcome").permutation(len(data.codes))[:_ROWS_EXAMINED]
    outcome, codes = data.rows.outcome[rows], data.codes[rows]
    culprits, ranked_outcome = [], _ranked(outcome)
    for covariate, column in zip(data.schema.covariates, codes.T, strict=True):
        known = ~np.isnan(column)
        x, y = column[known], outcome[known]
        if covariate.levels:  # Brackets of the outcome fall into its order; an id is no function.
            x = mean_by(x.astype(int), y) if len(covariate.levels) <= len(x) / 20 else 0 * x
        of_x, of_y = _ranked(x), ranked_outcome if known.all() else _ranked(y)
        is_function = _is_function(of_x, of_y) or (
            _is_function(of_y, of_x) and not covariate.levels
        )
        # A few clusters can have the most extreme outcomes by chance.
        if is_function and not singles_out(column, data.rows.cluster[rows]):
            culprits.append(covariate.name)
    if culprits := culprits or _exact_terms(data.schema, codes, outcome):
        refuse(
            "outcome",
            f"The outcome and {', '.join(map(repr, map(str, culprits[:5])))} are made from each "
            "other, so adjusting would remove the effect itself. Remove what was measured with or "
            "after the outcome from data.covariates.",
        )


class _Ranked(NamedTuple):
    order: np.ndarray
    rank: np.ndarray  # the mean one, among equal values


def _ranked(values: np.ndarray) -> _Ranked:
    order, rank = values.argsort(kind="stable"), np.empty(len(values))
    edges = np.flatnonzero(np.diff(values[order], prepend=-np.inf, append=np.inf))
    rank[order] = np.repeat((edges[1:] + edges[:-1]) / 2, np.diff(edges))
    return _Ranked(order, rank)


def _is_function(values: _Ranked, argument: _Ranked) -> bool:
    """Whether the values' ranks move little along the argument, far less than in random order."""
    if len(rank := values.rank) < 20:
        return False
    along, at_random = (np.abs(r[1:] - r[:-1]).sum() for r in (rank[argument.order], rank))
    span = rank[values.order[-1]] - rank[values.order[0]]
    return bool(at_random > 10 * span > 0 and along <= max(2.5 * span, at_random / 50))


def _exact_terms(schema: Schema, codes: np.ndarray, outcome: np.ndarray) -> list:
    """The numbers that add up to the outcome, as two scores do to their difference."""
    usable = np.flatnonzero((schema.levels == 0) & (np.isnan(codes).mean(axis=0) < 0.1))
    complete = ~np.isnan(codes[:, usable]).any(axis=1)
    x, y = codes[complete][:, usable], outcome[complete]
    if not 0 < len(usable) <= min(len(y) / 2 - 10, 300) or not np.ptp(y):
        return []
    x, y = standardised(x), standardised(y)
    slopes = np.linalg.lstsq(x, y)[0]
    is_exact = np.mean((y - x @ slopes) ** 2) < 1e-8
    return [schema.names[index] for index in usable[np.abs(slopes) > 1e-3]] if is_exact else []
