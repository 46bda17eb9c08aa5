"""Small tables that several analyses build."""

import numpy as np
import pandas as pd

from catebench.stats.averages import critical_value, p_value
from catebench.stats.quantiles import Distribution

PERCENTILES = np.arange(1, 100)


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


def with_intervals(table: pd.DataFrame, level: float, n_clusters: float = np.inf) -> pd.DataFrame:
    """Add `lower`, `upper` and `p` after the columns `estimate` and `se`."""
    table = table.copy()
    margin = critical_value(level, n_clusters) * table["se"]
    after = list(table.columns).index("se") + 1
    z = (table["estimate"] / table["se"].where(table["se"] > 0)).to_numpy()
    table.insert(after, "lower", table["estimate"] - margin)
    table.insert(after + 1, "upper", table["estimate"] + margin)
    table.insert(after + 2, "p", p_value(z, n_clusters))
    return table
