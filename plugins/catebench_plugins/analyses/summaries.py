"""Small tables that several analyses build."""

import numpy as np
import pandas as pd

from catebench import HeldOut, Sample
from catebench.data.naming import Naming
from catebench.data.privacy import (
    MIN_UNITS,
    TOO_FEW,
    coarsened,
    count_units,
    shareable_covariates,
    singles_out,
)
from catebench.stats.averages import weighted_mean
from catebench.stats.quantiles import Distribution

PERCENTILES = np.arange(1, 100)
EVEN_PERCENTILES = PERCENTILES[1::2]
_ENDS = np.array([0.005, 0.995])
BLANKS = f"A value that would describe {TOO_FEW} is blank."
NO_RANKING = "The estimator predicts one effect for everyone, so there is no spread to show."
COARSENED = (
    f"Neighbouring values are averaged in runs of {MIN_UNITS} units, and extremes pulled in."
)


Group = tuple[np.ndarray, np.ndarray, np.ndarray]  # values, weights and clusters


def take(group: Group, rows: np.ndarray) -> Group:
    values, weight, cluster = group
    return values[rows], weight[rows], cluster[rows]


def histogram(groups: dict[str, Group], bins: int = 30) -> pd.DataFrame:
    """Each group's shares, in bins of no unit or at least five. Outer bins take the extremes."""
    shown = _coarsened(groups)
    if not shown:
        return pd.DataFrame(columns=["from", "to", *groups], dtype=float)
    pooled = Distribution(*(np.concatenate(part) for part in zip(*shown.values(), strict=True)))
    low, high = pooled.quantile(_ENDS)
    if high - low <= 1e-9 * abs(high):
        low, high = low - 0.05 * (abs(low) or 1), high + 0.05 * (abs(high) or 1)
    # Values move in runs of five, which finer bins would show as spikes.
    most_units = max(count_units(cluster) for *_, cluster in groups.values())
    edges = np.linspace(low, high, np.clip(most_units // (4 * MIN_UNITS), 5, bins) + 1)
    table = pd.DataFrame({"from": edges[:-1], "to": edges[1:]} | dict.fromkeys(groups, np.nan))
    for name, (values, weight) in shown.items():
        table[name] = np.histogram(values.clip(low, high), edges, weights=weight / weight.sum())[0]
    return table


def distribution_curves(groups: dict[str, Group]) -> pd.DataFrame:
    """Each group's cumulative share along `outcome`, in steps of at least five units."""
    shown = {name: Distribution(*group) for name, group in _coarsened(groups).items()}
    ends = np.array([distribution.quantile(_ENDS) for distribution in shown.values()])
    grid = np.linspace(ends.min(), ends.max(), 300) if shown else np.empty(0)
    curves = {name: shown[name].cdf(grid) if name in shown else np.nan for name in groups}
    return pd.DataFrame({"outcome": grid} | curves)


def _coarsened(groups: dict[str, Group]) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    return {
        name: (coarsened(values, cluster), weight)
        for name, (values, weight, cluster) in groups.items()
        if count_units(cluster) >= MIN_UNITS
    }


def shown_effects(held_out: HeldOut) -> np.ndarray:
    """Where everyone gets one effect, the folds' means differ by chance, and are no effects."""
    if not held_out.is_flat:
        return held_out.effects
    return np.full_like(held_out.effects, weighted_mean(held_out.effects, held_out.sample.weight))


def covariate_columns(sample: Sample) -> pd.DataFrame:
    """The controls that may be shared, as numbers with a dummy per level and NaN for missing."""
    columns = {}
    for name, column in shareable_covariates(sample.controls, sample.cluster).items():
        if pd.api.types.is_numeric_dtype(column):
            columns[str(name)] = column
        else:
            dummies = pd.get_dummies(column, dtype=float).mask(column.isna())
            columns |= {f"{name}={level}": dummy for level, dummy in dummies.items()}
    return pd.DataFrame(columns, index=sample.controls.index)


def for_readers(table: pd.DataFrame, columns: pd.DataFrame, naming: Naming) -> pd.DataFrame:
    """A table with a `variable` for each of the `columns`: with labels, and dummies as shares."""
    is_dummy = (columns.isin([0, 1]) | columns.isna()).all()
    dummies = set(is_dummy.index[is_dummy])
    return table.assign(
        variable=table["variable"].map(naming.term), is_share=table["variable"].isin(dummies)
    )


def group_means(
    columns: pd.DataFrame, groups: dict[str, np.ndarray], sample: Sample
) -> pd.DataFrame:
    """A row per column, with its weighted mean over each group's rows, where that may be shared."""
    weighted, known = columns.mul(sample.weight, axis=0), columns.notna().mul(sample.weight, axis=0)
    means = {}
    for name, rows in groups.items():
        mean = weighted.iloc[rows].sum() / known.iloc[rows].sum()
        means[name] = mean.mask(withheld(columns.iloc[rows], sample.cluster[rows]))
    return pd.DataFrame(means).rename_axis("variable").reset_index()


def withheld(columns: pd.DataFrame, cluster: np.ndarray) -> np.ndarray:
    """Which columns' means over these rows would describe too few units."""
    return np.array([singles_out(values, cluster) for values in columns.to_numpy(float).T], bool)
