"""Cut one covariate into strata by a declared rule."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from catebench.core.errors import InputError, require_choice
from catebench.stats.quantiles import Distribution, roundest_between

_GROUPS = {"median": 2, "terciles": 3, "quartiles": 4, "quintiles": 5}
RULES = ("levels", "zero_median", *_GROUPS)
MAX_STRATA = 100


def check_rule(name: Any, rule: Any) -> str | list[float]:
    """A rule is one of RULES, or a list of cut points."""
    if isinstance(rule, str):
        require_choice(f"rule for the strata of '{name}':", rule, RULES)
        return rule
    try:
        return sorted({float(cut) for cut in np.atleast_1d(rule)})
    except TypeError, ValueError:
        raise InputError(
            f"The strata of '{name}' are {rule!r}. Give cut points, or one of {', '.join(RULES)}."
        ) from None


@dataclass(frozen=True, eq=False)
class Strata:
    """Levels, or intervals that include their lower cut. Missing values are the last stratum."""

    labels: list[str]
    levels: pd.Index | None = None
    cuts: np.ndarray | None = None

    @classmethod
    def of(cls, column: pd.Series, rule: Any, weight: np.ndarray) -> Strata:
        rule, known = check_rule(column.name, rule), column.notna().to_numpy()
        if rule == "levels" or not known.any():
            levels = pd.Index(list(column[known].drop_duplicates().sort_values()))
            if len(levels) > MAX_STRATA:
                raise InputError(
                    f"'{column.name}' has {len(levels)} values, and {MAX_STRATA} strata are the "
                    "limit. Use terciles or cut points."
                )
            labels = [f"{level:g}" if isinstance(level, float) else level for level in levels]
            return cls([*labels, "missing"], levels=levels)
        if not pd.api.types.is_numeric_dtype(column):
            raise InputError(f"'{column.name}' is a category, so its strata must be 'levels'.")
        values, weight = column.to_numpy()[known], weight[known]
        if isinstance(rule, list):
            edges = [f"{cut:g}" for cut in rule]
            inner = [f"{low} to < {high}" for low, high in pairwise(edges)]
            return cls([f"< {edges[0]}", *inner, f">= {edges[-1]}", "missing"], cuts=np.array(rule))
        if rule == "zero_median":
            positive = values > 0
            median = Distribution(values[positive], weight[positive]) if positive.any() else None
            tops = np.append(0, [] if median is None else median.quantile(0.5))
        else:
            shares = np.arange(1, _GROUPS[rule]) / _GROUPS[rule]
            tops = np.unique(Distribution(values, weight).quantile(shares))
        # A quantile belongs to the stratum below it, so that a mass point at zero stands alone.
        edges = [f"{_shown(top, values):.15g}" for top in tops]
        inner = [f"> {low} to {high}" for low, high in pairwise(edges)]
        labels = [f"<= {edges[0]}", *inner, f"> {edges[-1]}", "missing"]
        return cls(labels, cuts=np.nextafter(tops, np.inf))

    def assign(self, column: pd.Series) -> np.ndarray:
        """Each row's position in `labels`. A new level counts as missing."""
        if self.levels is not None:
            found = self.levels.get_indexer(column.astype(object))
        else:
            assert self.cuts is not None
            found = np.where(column.isna(), -1, np.searchsorted(self.cuts, column, side="right"))
        return found % len(self.labels)


def _shown(top: float, values: np.ndarray) -> float:
    """A quantile is some unit's own value, so it is named only if it is a common one."""
    if (values == top).mean() > 0.02 and (values == top).sum() > 20:
        return float(f"{top:.6g}")
    above = values[values > top]
    return roundest_between(top, above.min() if len(above) else top + abs(top) + 1)
