"""Small tables that several analyses build."""

import numpy as np
import pandas as pd

from catebench import Sample
from catebench.stats.averages import critical_value, p_value
from catebench.stats.quantiles import Distribution
from catebench.stats.strata import Strata

PERCENTILES = np.arange(1, 100)
EVEN_PERCENTILES = PERCENTILES[1::2]


def histogram(groups: dict[str, tuple[np.ndarray, np.ndarray]], bins: int = 30) -> pd.DataFrame:
    """The shares of each group's values and weights. The outer bins take the extreme 0.5% too."""
    pooled = Distribution(*(np.concatenate(part) for part in zip(*groups.values(), strict=True)))
    low, high = pooled.quantile(np.array([0.005, 0.995]))
    if high - low <= 1e-9 * abs(high):
        low, high = low - 0.05 * (abs(low) or 1), high + 0.05 * (abs(high) or 1)
    edges = np.linspace(low, high, bins + 1)
    table = pd.DataFrame({"from": edges[:-1], "to": edges[1:]})
    for name, (values, weight) in groups.items():
        table[name] = np.histogram(values.clip(low, high), edges, weights=weight / weight.sum())[0]
    return table


def with_intervals(
    table: pd.DataFrame, level: float, n_clusters: float = np.inf, inflation: float = 1.0
) -> pd.DataFrame:
    """Add `lower`, `upper` and `p` after the columns `estimate` and `se`."""
    table = table.copy()
    error = inflation * table["se"]
    margin = critical_value(level, n_clusters) * error
    after = list(table.columns).index("se") + 1
    z = (table["estimate"] / error.where(error > 0)).to_numpy()
    table.insert(after, "lower", table["estimate"] - margin)
    table.insert(after + 1, "upper", table["estimate"] + margin)
    table.insert(after + 2, "p", p_value(z, n_clusters))
    return table


def covariate_columns(sample: Sample) -> pd.DataFrame:
    """The controls as numbers, with a dummy per level. Missing values stay missing."""
    columns = {}
    for name, column in sample.controls.items():
        if pd.api.types.is_numeric_dtype(column):
            columns[str(name)] = column
        else:
            dummies = pd.get_dummies(column, dtype=float).mask(column.isna())
            columns |= {f"{name}={level}": dummy for level, dummy in dummies.items()}
    return pd.DataFrame(columns)


def group_means(
    columns: pd.DataFrame, groups: dict[str, np.ndarray], weight: np.ndarray
) -> pd.DataFrame:
    """A row per column, with its weighted mean over each group's rows."""
    weighted, known = columns.mul(weight, axis=0), columns.notna().mul(weight, axis=0)
    means = {
        name: weighted.iloc[rows].sum() / known.iloc[rows].sum() for name, rows in groups.items()
    }
    return pd.DataFrame(means).rename_axis("variable").reset_index()


def declared_strata(sample: Sample) -> dict[str, dict[str, np.ndarray]]:
    """The rows of each stratum, by variable. The propensity's default is its terciles."""
    partitions = {}
    default = {} if sample.is_simple_trial else {"propensity": "terciles"}
    for name, rule in (default | dict(sample.strata)).items():
        is_score = name == "propensity" and name not in sample.controls
        column = pd.Series(sample.raw_propensity, name=name) if is_score else sample.controls[name]
        strata = Strata.of(column, rule, sample.weight)
        codes = strata.assign(column)
        groups = {label: np.flatnonzero(codes == code) for code, label in enumerate(strata.labels)}
        partitions[str(name)] = {
            k: rows for k, rows in groups.items() if len(rows) or k != "missing"
        }
    return partitions
