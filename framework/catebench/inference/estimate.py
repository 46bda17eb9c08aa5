"""An estimate with its error and interval, or the reason that there is none."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from catebench.data.privacy import MIN_UNITS
from catebench.stats.averages import critical_value, holm, p_value

COLUMNS = ["estimate", "se", "lower", "upper", "p", "df"]


@dataclass(frozen=True, eq=False)
class Estimate:
    """Its interval is the value plus or minus `se` times a quantile of the t distribution."""

    value: float = np.nan
    se: float = np.nan
    df: float = np.inf  # the degrees of freedom of that distribution
    reason: str = ""  # why it is not estimable
    # Each cluster's part in the error, which gives covariances with other estimates.
    influence: pd.Series | None = None
    # Of a ratio: its denominator's relative variance, and its covariance with the ratio, relative
    # to the denominator. Its interval is then Fieller's, which holds for a weak instrument too.
    denominator: tuple[float, float] = (0.0, 0.0)

    @property
    def note(self) -> str:
        return self.reason and f"not estimable: {self.reason}"

    @property
    def p(self) -> float:
        """Two-sided, against zero."""
        spread, covariance = self.denominator
        variance = self.se**2 + self.value * (2 * covariance + self.value * spread)
        return float(p_value(self.value / variance**0.5, self.df)) if variance > 0 else np.nan

    @property
    def p_positive(self) -> float:
        """One-sided: small if the value is above zero beyond chance."""
        return self.p / 2 if self.value > 0 else 1 - self.p / 2

    def margin(self, level: float = 0.95) -> float:
        return critical_value(level, self.df) * self.se

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        spread, covariance = critical_value(level, self.df) ** 2 * np.array(self.denominator)
        if spread >= 1:
            return -np.inf, np.inf
        centre = self.value - covariance / (1 - spread)
        margin = np.sqrt(covariance**2 + (1 - spread) * self.margin(level) ** 2) / (1 - spread)
        return float(centre - margin), float(centre + margin)

    def row(self, level: float = 0.95) -> dict[str, float]:
        df = self.df if self.se > 0 and self.df < np.inf else np.nan
        return dict(
            zip(COLUMNS, (self.value, self.se, *self.interval(level), self.p, df), strict=True)
        )

    def times(self, factor: float) -> Estimate:
        return replace(
            self,
            value=self.value * factor,
            se=self.se * abs(factor),
            influence=None if self.influence is None else self.influence * factor,
            denominator=(self.denominator[0], self.denominator[1] * factor),
        )

    def metrics(self, name: str, *columns: str) -> dict[str, float]:
        """The value as `name`, and each of the `columns` of its row as `name_COLUMN`."""
        row = self.row()
        named = {name: self.value} | {f"{name}_{column}": row[column] for column in columns}
        return {key: value for key, value in named.items() if np.isfinite(value)}

    def less(self, other: Estimate) -> Estimate:
        """The difference from another estimate, which may be of the same clusters."""
        if reason := self.reason or other.reason:
            return Estimate(reason=reason)
        influence = None
        own, variance = np.array([self.se, other.se]) ** 2, self.se**2 + other.se**2
        df = variance**2 / (np.sum(own**2 / [self.df, other.df]) or np.nan)
        if self.influence is not None and other.influence is not None:
            covariance = (self.influence * other.influence).sum()
            variance, df = variance - 2 * covariance, min(self.df, other.df) if covariance else df
            influence = self.influence.sub(other.influence, fill_value=0)
        se, df = max(variance, 0) ** 0.5, np.nan_to_num(df, nan=np.inf)
        return Estimate(self.value - other.value, se, df, influence=influence)


def ratio(combination: Callable[[float, float], Estimate]) -> Estimate:
    """The ratio of two estimates A and B, given that of a A + b B for any a and b."""
    top, bottom = combination(1, 0), combination(0, 1)
    if reason := top.reason or bottom.reason:
        return Estimate(reason=reason)
    if not abs(bottom.value) > bottom.margin() + 1e-9:
        return Estimate(reason="the instrument does not move the treatment beyond chance")
    value = top.value / bottom.value
    left = combination(1, -value).times(1 / bottom.value)
    spread, covariance = (bottom.se / bottom.value) ** 2, 0.0
    if spread > 1e-18 and left.se > 0:
        step = left.se / spread**0.5
        summed = (combination(1, step - value).se / bottom.value) ** 2
        covariance = np.clip(summed / (2 * left.se**2) - 1, -1, 1) * left.se * spread**0.5
    df = min(left.df, bottom.df) if left.se > 0 else bottom.df
    return replace(left, value=value, df=df, denominator=(spread, covariance))


def estimates_table(
    estimates: Mapping[Any, Estimate], name: str, level: float = 0.95
) -> pd.DataFrame:
    """A row per estimate, named in the column `name`. A `note` gives any reasons."""
    rows = [{name: label, **estimate.row(level)} for label, estimate in estimates.items()]
    table, notes = (
        pd.DataFrame(rows, columns=[name, *COLUMNS]),
        [e.note for e in estimates.values()],
    )
    return table.assign(note=notes) if any(notes) else table


def with_holm(table: pd.DataFrame) -> pd.DataFrame:
    """With `p_holm` after `p`: corrected for the number of tests in the table."""
    known, table = table["p"].dropna(), table.copy()
    adjusted = pd.Series(holm(known.to_numpy(float)), known.index, float)
    table.insert(table.columns.get_loc("p") + 1, "p_holm", adjusted)
    return table


def thin_arm(treatment: np.ndarray, cluster: np.ndarray) -> str:
    """Why a group cannot be estimated, or nothing if each arm has enough units."""
    thin = [
        name
        for name, arm in [("treated", 1), ("control", 0)]
        if len(pd.unique(cluster[treatment == arm])) < MIN_UNITS
    ]
    return f"fewer than {MIN_UNITS} {' and '.join(thin)} units" if thin else ""


def pooled(estimates: Sequence[Estimate], weights: Any = None, caution: float = 0.5) -> Estimate:
    """The mean over repeated splits of the same data.

    However the splits depend on each other, its error is at most their mean error. The clusters'
    influences give a smaller one, in which the covariances count twice: rows that predict others
    in one split are predicted by them in the next. That estimate is too noisy to use alone, so the
    variance lies between the two: by default halfway, and at the first with a `caution` of 1.
    """
    value, se, df = np.array([(one.value, one.se, one.df) for one in estimates]).T
    share = np.ones(len(se)) if weights is None else np.asarray(weights, float)
    share = share / share.sum()
    least, most = share**2 @ se**2, (share @ se) ** 2
    estimated = np.clip(2 * share @ covariance_of(estimates) @ share - least, least, most)
    error = float(np.sqrt(estimated + caution * (most - estimated)))
    return Estimate(float(share @ value), error, float(df[se > 0].mean()) if error else np.inf)


def joint_p(by_split: Sequence[Sequence[Estimate]]) -> float:
    """Wald's test that several estimates are all zero, with Hotelling's correction.

    Each split gives them all. The test takes their mean values and their mean covariance.
    """
    from scipy.special import fdtrc

    values = np.mean([[one.value for one in split] for split in by_split], axis=0)
    sizes, vectors = np.linalg.eigh(np.mean([covariance_of(split) for split in by_split], axis=0))
    if not (kept := sizes > 1e-9 * sizes[-1]).any():
        return np.nan
    count, statistic = kept.sum(), np.sum((values @ vectors[:, kept]) ** 2 / sizes[kept])
    df = min(np.mean([one.df for split in by_split for one in split if one.se > 0]), 1e9)
    left = max(df - count + 1, 1)
    return float(fdtrc(count, left, statistic * left / (df * count)))


def covariance_of(estimates: Sequence[Estimate]) -> np.ndarray:
    influences = pd.concat([one.influence for one in estimates], axis=1).fillna(0).to_numpy()
    return influences.T @ influences


def pairwise_tests(estimates: Mapping[Any, Estimate]) -> pd.DataFrame:
    """The differences between groups that share no rows, with Holm's correction."""
    known = {name: estimate for name, estimate in estimates.items() if not estimate.reason}
    differences = [(a, b, known[a].less(known[b])) for a, b in combinations(known, 2)]
    rows = [(a, b, d.value, d.se, d.value / d.se, d.p) for a, b, d in differences if d.se > 0]
    table = pd.DataFrame(rows, columns=["first", "second", "difference", "se", "t", "p"])
    return with_holm(table)
