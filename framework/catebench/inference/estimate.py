"""A group's effect, or the reason that it has none; and what follows from several of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from catebench.stats.averages import critical_value, holm, mean_with_error, p_value


@dataclass(frozen=True, eq=False)
class Estimate:
    value: float = np.nan
    se: float = np.nan
    reason: str = ""  # why the group is not estimable
    # The error's share of each cluster. Groups of different rows can share clusters.
    influence: pd.Series | None = None

    @classmethod
    def of_mean(cls, values: np.ndarray, weight: np.ndarray, cluster: np.ndarray) -> "Estimate":
        value, se = mean_with_error(values, weight, cluster)
        influence = sum_by_cluster(weight * (values - value) / weight.sum(), cluster)
        return cls(value, se, influence=influence / np.sqrt(1 - 1 / max(len(influence), 2)))

    @property
    def note(self) -> str:
        return self.reason and f"not estimable: {self.reason}"


def sum_by_cluster(terms: np.ndarray, cluster: np.ndarray) -> pd.Series:
    position, present = pd.factorize(cluster)
    return pd.Series(np.bincount(position, terms), present)


def too_few(treatment: np.ndarray, cluster: np.ndarray, least: int) -> str:
    """Why a group cannot be estimated, or nothing if each arm has enough clusters."""
    treated, control = (len(pd.unique(cluster[treatment == arm])) for arm in (1, 0))
    if min(treated, control) >= least:
        return ""
    return f"{treated} treated and {control} control units, and each arm needs {least}"


def pairwise_tests(estimates: Mapping[Any, Estimate]) -> pd.DataFrame:
    """The differences between groups that share no rows, with Holm's correction."""
    rows = []
    known = {name: estimate for name, estimate in estimates.items() if not estimate.reason}
    for (first, one), (second, other) in combinations(known.items(), 2):
        variance = one.se**2 + other.se**2
        if one.influence is not None and other.influence is not None:
            variance -= 2 * (one.influence * other.influence).sum()
        rows.append((first, second, one.value - other.value, np.sqrt(max(variance, 0))))
    table = pd.DataFrame(rows, columns=["first", "second", "difference", "se"])
    table = table[table["se"] > 0].reset_index(drop=True)
    t = (table["difference"] / table["se"]).to_numpy(float)
    return table.assign(t=t, p=p_value(t), p_holm=holm(p_value(t)))


def sensitivity(
    estimate: float, se: float, gammas: Sequence[float], lambdas: Sequence[float], level: float
) -> pd.DataFrame:
    """The estimate less the bias gamma * lambda of a hidden binary confounder U.

    gamma is U's effect on the outcome, and lambda is P(U = 1 | treated) - P(U = 1 | control).
    `gamma_at_loss` is the gamma at which, for that lambda, the interval first holds zero.
    """
    margin, rows = critical_value(level) * se, []
    removable = np.sign(estimate) * max(abs(estimate) - margin, 0)
    for lambda_ in lambdas:
        for gamma in gammas:
            adjusted = estimate - gamma * lambda_
            row = {"gamma": gamma, "lambda": lambda_, "estimate": adjusted}
            row |= {"lower": adjusted - margin, "upper": adjusted + margin}
            at_loss = removable / lambda_ + 0.0 if lambda_ else np.nan
            rows.append(row | {"significant": abs(adjusted) > margin, "gamma_at_loss": at_loss})
    return pd.DataFrame(rows)
