"""Whether the data fit the design that was declared. Each check names its column and its cure.

Together they stop a sound study a few times in a thousand.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from catebench.core.errors import InputError, require_choice
from catebench.data.assignment import MIN_LEVELS, Assignment, Grouping, groupings, joint_levels
from catebench.data.schema import Schema
from catebench.stats.averages import p_value
from catebench.stats.dispersion import Dispersion
from catebench.stats.quantiles import weighted_ranks

CHECKS = ("copies", "outcome", "clusters", "propensity", "balance", "blocks")
FALSE_ALARMS = 0.001  # of each test
_CLEAR = 4.5  # a z statistic of `Dispersion` that chance does not give
_MAX_LEVELS_TESTED = 50


def skipped_checks(given: Any) -> set[str]:
    names = [given] if isinstance(given, str) or not np.iterable(given) else list(given)
    for name in names:
        require_choice("check in data.skip_checks:", name, [*CHECKS, "all", None])
    return set(CHECKS if "all" in names else names)


def refuse(check: str, problem: str) -> NoReturn:
    raise InputError(f"{problem} If the study is right as it is, add data.skip_checks=[{check}].")


@dataclass(frozen=True, eq=False)
class Covariates:
    """Some rows, with their covariates as `Schema.codes`."""

    rows: Assignment
    schema: Schema
    codes: np.ndarray


def check_clusters(
    data: Covariates, measured: Sequence[tuple[Grouping, Dispersion]], unused: pd.DataFrame
) -> None:
    """Refuse a treatment that is constant within groups of units."""
    if not data.rows.has_independent_units:
        return
    rough = [grouping for grouping, found in measured if found.over > _CLEAR - 1]
    suspects = [(f"'{grouping.name}'", found, 0.6) for grouping, found in measured]
    if len(rough) > 1:
        joint = data.rows.dispersion(joint_levels(np.transpose([one.level for one in rough])))
        suspects += (
            [(" and ".join(f"'{one.name}'" for one in rough[:3]), joint, 0.8)] if joint else []
        )
    ids = [(name, data.rows.dispersion(level), 0.95) for name, level in _other_groups(data, unused)]
    for name, found, least in [*ids, *suspects]:
        if found is not None and found.pure >= least and found.over > _CLEAR - 1:
            refuse(
                "clusters",
                f"The treatment is constant among rows that share {name}, so whole groups seem to "
                "have been assigned, and the errors would be too small. Name the group that was "
                "assigned in data.cluster; if treatment was random within groups, in data.blocks.",
            )


def _other_groups(data: Covariates, unused: pd.DataFrame) -> Iterator[tuple[str, np.ndarray]]:
    """Columns without a role that look like ids, and the patterns that covariates form."""
    for name, column in unused.items():
        values = column.dropna()
        is_id = not pd.api.types.is_float_dtype(column) or (values % 1 == 0).all()
        if is_id and len(values) == len(column):
            level = pd.factorize(values.astype(str) if values.dtype == object else values, True)[0]
            if MIN_LEVELS <= level.max() + 1 <= 0.75 * len(level):
                yield f"'{name}'", level
    few_valued = [len(pd.unique(column[:5000])) <= 20 for column in data.codes.T]
    yield "all their covariates", joint_levels(data.codes)
    if any(few_valued) and not all(few_valued):
        names = ", ".join(f"'{name}'" for name in np.array(data.schema.names)[few_valued][:5])
        yield f"covariates such as {names}", joint_levels(data.codes[:, few_valued])


def check_shares(data: Covariates, blocks: Sequence[Grouping]) -> None:
    """Refuse a declared propensity that the treated shares contradict."""
    rows = data.rows
    assert rows.propensity is not None
    declared, actual = (
        np.average(v, weights=rows.weight) for v in (rows.propensity, rows.treatment)
    )
    cure = (
        "Give each row's own probability as a column in data.propensity, name the groups within "
        "which treatment was random in data.blocks, or remove data.propensity to have it estimated."
    )
    if _imbalance(rows, np.ones(len(rows.rows))) < FALSE_ALARMS:
        refuse(
            "propensity",
            f"data.propensity says that {declared:.1%} were treated, but {actual:.1%} are. {cure}",
        )
    if _imbalance(rows, rows.propensity - declared) < FALSE_ALARMS:
        refuse("propensity", f"The treated shares do not follow data.propensity. {cure}")
    for grouping in [*blocks, *groupings(data.schema, data.codes)]:
        found = rows.dispersion(grouping.level) if rows.has_independent_units else None
        if found is not None and found.over > _CLEAR:
            refuse(
                "propensity",
                f"The treated share differs by '{grouping.name}', which contradicts "
                f"data.propensity. {cure}",
            )


def check_balance(versions: Sequence[Covariates]) -> None:
    """Refuse a covariate of a trial that differs between the arms in each version of its rows.

    Lost outcomes unbalance the rows that remain, and often lose the covariates of the others.
    """
    p_values = pd.concat([_balance(data) for data in versions], axis=1).max(axis=1)
    if p_values.min() * len(p_values) < 2 * FALSE_ALARMS:
        refuse(
            "balance",
            f"The covariate '{p_values.idxmin()}' differs between the arms far more than random "
            "assignment allows. If it was measured after the treatment began, remove it from "
            "data.covariates. If the chance of treatment depended on it, add it to data.blocks, or "
            "set data.propensity=estimated.",
        )


def _balance(data: Covariates) -> pd.Series:
    """Each covariate's p-value, corrected for the ways in which it is tested."""
    p_values, weight = {}, data.rows.weight
    for covariate, column in zip(data.schema.covariates, data.codes.T, strict=True):
        known = ~np.isnan(column)
        features = [~known] if covariate.has_missing else []
        if covariate.levels:
            common = pd.Series(column).value_counts().index[:_MAX_LEVELS_TESTED]
            features += [column == level for level in common]
        elif known.any():
            rank = np.zeros(len(column))
            rank[known] = weighted_ranks(column[known], weight[known]) - 0.5
            features += [rank, rank**2]
        tests = [_imbalance(data.rows, f - np.average(f, weights=weight)) for f in features]
        p_values[covariate.name] = min(tests, default=1) * max(len(tests), 1)
    return pd.Series(p_values)


def _imbalance(rows: Assignment, feature: np.ndarray) -> float:
    """The p-value of the feature's covariance with the treatment; 1 if that is too small to matter.

    It must be small under the declared design, and also by the spread between clusters, within
    which units may have been assigned together.
    """
    assert rows.propensity is not None
    e, loading = rows.propensity, rows.weight * feature
    terms = np.bincount(rows.cluster, loading * (rows.treatment - e))
    typical = np.sqrt(rows.weight.sum() * (loading * feature) @ (e * (1 - e)))
    if abs(terms.sum()) <= 0.03 * typical or typical < 1e-9:
        return 1.0
    by_design = np.sum(np.bincount(rows.unit, loading * np.sqrt(e * (1 - e))) ** 2)
    by_spread = terms.var(ddof=1) * len(terms)
    z = terms.sum() / np.sqrt(np.maximum([by_design, by_spread], 1e-300))
    return float(max(p_value(z[0]), p_value(z[1], len(terms) - 1)))
