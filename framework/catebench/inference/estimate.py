"""An estimate with its error and interval, or the reason that there is none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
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

    @property
    def note(self) -> str:
        return self.reason and f"not estimable: {self.reason}"

    @property
    def p(self) -> float:
        """Two-sided, against zero."""
        return float(p_value(self.value / self.se, self.df)) if self.se > 0 else np.nan

    @property
    def p_positive(self) -> float:
        """One-sided: small if the value is above zero beyond chance."""
        return self.p / 2 if self.value > 0 else 1 - self.p / 2

    def margin(self, level: float = 0.95) -> float:
        return critical_value(level, self.df) * self.se

    def row(self, level: float = 0.95) -> dict[str, float]:
        margin, df = self.margin(level), self.df if self.se > 0 and self.df < np.inf else np.nan
        cells = self.value, self.se, self.value - margin, self.value + margin, self.p, df
        return dict(zip(COLUMNS, cells, strict=True))

    def metrics(self, name: str, *columns: str) -> dict[str, float]:
        """The value as `name`, and each of the `columns` of its row as `name_COLUMN`."""
        row = self.row()
        named = {name: self.value} | {f"{name}_{column}": row[column] for column in columns}
        return {key: value for key, value in named.items() if np.isfinite(value)}

    def less(self, other: "Estimate") -> "Estimate":
        """The difference from an estimate on other rows, which may be of the same clusters."""
        own, variance = np.array([self.se, other.se]) ** 2, self.se**2 + other.se**2
        df = variance**2 / (np.sum(own**2 / [self.df, other.df]) or np.nan)
        if self.influence is not None and other.influence is not None:
            covariance = (self.influence * other.influence).sum()
            variance, df = variance - 2 * covariance, min(self.df, other.df) if covariance else df
        return Estimate(
            self.value - other.value, max(variance, 0) ** 0.5, np.nan_to_num(df, nan=np.inf)
        )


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


def thin_arm(treatment: np.ndarray, cluster: np.ndarray) -> str:
    """Why a group cannot be estimated, or nothing if each arm has enough units."""
    thin = [
        name
        for name, arm in [("treated", 1), ("control", 0)]
        if len(pd.unique(cluster[treatment == arm])) < MIN_UNITS
    ]
    return f"fewer than {MIN_UNITS} {' and '.join(thin)} units" if thin else ""


def pooled(estimates: Sequence[Estimate], weights: Any = None) -> Estimate:
    """The mean over repeated splits of the same data.

    However the splits depend on each other, its error is at most their mean error. The clusters'
    influences give a smaller one, in which the covariances count twice: rows that predict others
    in one split are predicted by them in the next. That estimate is too noisy to use alone, so the
    variance lies halfway between the two.
    """
    value, se, df = np.array([(one.value, one.se, one.df) for one in estimates]).T
    share = np.ones(len(se)) if weights is None else np.asarray(weights, float)
    share = share / share.sum()
    least, most = share**2 @ se**2, (share @ se) ** 2
    estimated = np.clip(2 * share @ _covariance(estimates) @ share - least, least, most)
    error = float(np.sqrt((estimated + most) / 2))
    return Estimate(float(share @ value), error, float(df[se > 0].mean()) if error else np.inf)


def joint_p(by_split: Sequence[Sequence[Estimate]]) -> float:
    """Wald's test that several estimates are all zero, with Hotelling's correction.

    Each split gives them all. The test takes their mean values and their mean covariance.
    """
    from scipy.special import fdtrc

    values = np.mean([[one.value for one in split] for split in by_split], axis=0)
    sizes, vectors = np.linalg.eigh(np.mean([_covariance(split) for split in by_split], axis=0))
    if not (kept := sizes > 1e-9 * sizes[-1]).any():
        return np.nan
    count, statistic = kept.sum(), np.sum((values @ vectors[:, kept]) ** 2 / sizes[kept])
    df = min(np.mean([one.df for split in by_split for one in split if one.se > 0]), 1e9)
    left = max(df - count + 1, 1)
    return float(fdtrc(count, left, statistic * left / (df * count)))


def _covariance(estimates: Sequence[Estimate]) -> np.ndarray:
    influences = pd.concat([one.influence for one in estimates], axis=1).fillna(0).to_numpy()
    return influences.T @ influences


def pairwise_tests(estimates: Mapping[Any, Estimate]) -> pd.DataFrame:
    """The differences between groups that share no rows, with Holm's correction."""
    known = {name: estimate for name, estimate in estimates.items() if not estimate.reason}
    differences = [(a, b, known[a].less(known[b])) for a, b in combinations(known, 2)]
    rows = [(a, b, d.value, d.se, d.value / d.se, d.p) for a, b, d in differences if d.se > 0]
    table = pd.DataFrame(rows, columns=["first", "second", "difference", "se", "t", "p"])
    return table.assign(p_holm=holm(table["p"].to_numpy(float)))
