"""The rule for all that is shared: nothing names or describes fewer than five units.

A unit is a cluster, so each function takes the `cluster` of the rows that it is given.
"""

import numpy as np
import pandas as pd

from catebench.stats.quantiles import Distribution

MIN_UNITS = 5
TOO_FEW = f"fewer than {MIN_UNITS} units"
OTHER = "(other)"


def count_units(cluster: np.ndarray) -> int:
    return len(pd.unique(cluster))


def too_few(cluster: np.ndarray) -> bool:
    """Whether these rows may not be described. No rows at all describe no one."""
    return 0 < count_units(cluster) < MIN_UNITS


def has_small_arm(treatment: np.ndarray, cluster: np.ndarray) -> bool:
    """Whether these rows' effect, or their counts by arm, would describe too few units."""
    return any(too_few(cluster[treatment == arm]) for arm in (0, 1))


def rare_levels(column: pd.Series, cluster: np.ndarray) -> list:
    """The values of a column that too few units have, and that may not be named."""
    units = _units_by_level(column, cluster)
    return list(units.index[units < MIN_UNITS])


def pooled_levels(column: pd.Series, cluster: np.ndarray) -> pd.Series:
    """A category with its rare levels as one, `OTHER`, and without its unused levels.

    Missing values join `OTHER` if they are rare. While it has too few units itself, so does the
    smallest of the remaining levels.
    """
    column = column.astype("category")
    is_missing = column.isna().to_numpy()
    pooled = is_missing & too_few(cluster[is_missing])
    units = _units_by_level(column, cluster).sort_values(kind="stable")
    pooled |= column.isin(units.index[units < MIN_UNITS]).to_numpy()
    if too_few(cluster[pooled]):
        pooled |= column.isin(units.index[units >= MIN_UNITS][:1]).to_numpy()
    if OTHER not in column.cat.categories:
        column = column.cat.add_categories(OTHER)
    return column.mask(pooled, OTHER).cat.remove_unused_categories()


def shareable_covariates(covariates: pd.DataFrame, cluster: np.ndarray) -> pd.DataFrame:
    """The covariates as a table may show them, with a term for each level and for missing values.

    Rare levels are pooled. A number that singles out a few units, as a rare dummy does, is left
    out, and one that is missing for a few gets its median there.
    """
    columns = {}
    for name, column in covariates.items():
        if not pd.api.types.is_numeric_dtype(column):
            columns[name] = pooled_levels(column, cluster)
        elif not singles_out(column.to_numpy(float), cluster):
            is_rarely_missing = too_few(cluster[column.isna().to_numpy()])
            columns[name] = column.fillna(column.median()) if is_rarely_missing else column
    return pd.DataFrame(columns, index=covariates.index)


def singles_out(values: np.ndarray, cluster: np.ndarray) -> bool:
    """Whether too few units have a value at all, or one other than the most common."""
    values, cluster = values[~np.isnan(values)], cluster[~np.isnan(values)]
    if not len(values):
        return False
    one_per_unit = pd.Series(values[~pd.Index(cluster).duplicated()])
    common = one_per_unit.value_counts(sort=False).idxmax()
    return len(one_per_unit) < MIN_UNITS or too_few(cluster[values != common])


def safe_range(values: np.ndarray, cluster: np.ndarray) -> tuple[float, float]:
    """What stands in for the minimum and the maximum: five units lie at or beyond each end.

    An end that is some unit's own value is rounded inwards. Too few units give NaN.
    """
    by_unit = pd.Series(values).groupby(cluster)
    lows, highs = np.sort(by_unit.min().dropna()), np.sort(by_unit.max().dropna())
    if len(lows) < MIN_UNITS:
        return np.nan, np.nan
    ends = lows[MIN_UNITS - 1], highs[-MIN_UNITS]
    is_own = [too_few(cluster[values == end]) for end in ends]
    if ends[0] < ends[1]:
        scale = 10 ** (2 - np.floor(np.log10(ends[1] - ends[0])))
        rounded = np.ceil(ends[0] * scale) / scale, np.floor(ends[1] * scale) / scale
        low, high = np.where(is_own, rounded, ends)
        return float(low), float(high)
    middle = float(np.nanmean(values) if any(is_own) else ends[0])
    return middle, middle


def coarsened(values: np.ndarray, cluster: np.ndarray) -> np.ndarray:
    """The values, moved so that five units share each: for histograms and distribution curves.

    Extremes are pulled in to the `safe_range`, and a value that five units share stays. The others
    become the mean of a run of neighbours. Too few units give NaN.
    """
    if count_units(cluster) < MIN_UNITS:
        return np.full(len(values), np.nan)
    values = values.clip(*safe_range(values, cluster))
    distinct, position = np.unique(values, return_inverse=True)
    pairs = pd.DataFrame({"position": position, "unit": cluster}).drop_duplicates()
    counts = np.bincount(pairs["position"])
    units = iter(pairs.sort_values("position")["unit"].tolist())
    moved, rows = np.where(counts >= MIN_UNITS, distinct, np.nan), np.bincount(position)
    start, seen = 0, set()
    for index, count in enumerate(counts.tolist()):
        seen.update([next(units) for _ in range(count)])
        if len(seen) >= MIN_UNITS:
            if count < MIN_UNITS:
                run = slice(start, index + 1)
                moved[run] = distinct[run] @ rows[run] / rows[run].sum()
            start, seen = index + 1, set()
    # A run that a shared value cuts short joins whichever neighbour is nearer.
    below, above = pd.Series(moved).ffill().to_numpy(), pd.Series(moved).bfill().to_numpy()
    is_below = np.isnan(above) | (distinct - below <= above - distinct)
    return np.where(is_below, below, above)[position]


def safe_quantiles(
    values: np.ndarray, weight: np.ndarray, cluster: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """Quantiles that are no single unit's value. Those outside the `safe_range` are NaN.

    A value that five units share stays. The others are interpolated between the middles of the
    `coarsened` runs, since a run's mean alone would lie too low at its end.
    """
    if count_units(cluster) < MIN_UNITS:
        return np.full(len(shares), np.nan)
    exact = Distribution(values, weight).quantile(shares)
    runs = Distribution(coarsened(values, cluster), weight)
    means = np.unique(runs.values)
    between = np.interp(shares, (runs.below(means) + runs.cdf(means)) / 2, means)
    is_own = [too_few(cluster[values == value]) for value in exact]
    low, high = safe_range(values, cluster)
    return np.where((exact >= low) & (exact <= high), np.where(is_own, between, exact), np.nan)


def _units_by_level(column: pd.Series, cluster: np.ndarray) -> pd.Series:
    return pd.Series(cluster, column.index).groupby(column, observed=True).nunique()
