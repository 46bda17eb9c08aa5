"""Rank the cells of a sweep, and mark those that cannot be told from the best."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from catebench.stats.averages import critical_value

_LEADING = ["rank", "status", "tied_with_best", "gap", "gap_se", "cate_mse", "cate_mse_se"]
_LEADING += ["score_mse", "score_mse_diff", "score_mse_diff_se"]


@dataclass(frozen=True, eq=False)
class Entrant:
    labels: dict[str, Any]  # the estimator, covariates, design and whatever else was swept
    contest: str  # the same for all cells that saw the same draws
    status: str
    note: str
    metrics: dict[str, float]
    losses: np.ndarray


def leaderboard(entrants: Sequence[Entrant]) -> pd.DataFrame:
    """A row per cell, best first within each contest.

    `gap` is the paired difference from the best cell's loss. A cell is tied with the best unless
    a t test says otherwise. Any cell could have been the best by chance, so its 5% are shared
    among all ordered pairs.
    """
    rows = []
    for contest in dict.fromkeys(entrant.contest for entrant in entrants):
        field = [entrant for entrant in entrants if entrant.contest == contest]
        # A mean over the easier replications only must not win, so cells with failures come last.
        ranked = sorted(
            (entrant for entrant in field if entrant.status == "finished"),
            key=lambda entrant: (np.isnan(entrant.losses).any(), np.nanmean(entrant.losses)),
        )
        for rank, entrant in enumerate(ranked, start=1):
            gap = _gap(entrant, ranked[0].losses, max(len(ranked) * (len(ranked) - 1), 1))
            rows.append(_row(entrant) | {"rank": rank} | gap)
        rows += [_row(entrant) for entrant in field if entrant.status != "finished"]
    table = pd.DataFrame(rows)
    labels = list(dict.fromkeys(name for entrant in entrants for name in entrant.labels))
    leading = labels + [name for name in _LEADING if name in table]
    rest = [name for name in table if name not in (*leading, "note")]
    table = table[[*leading, *rest, "note"]]
    return table.astype({"rank": "Int64"}) if "rank" in table else table


def _row(entrant: Entrant) -> dict[str, Any]:
    return {**entrant.metrics, **entrant.labels, "status": entrant.status, "note": entrant.note}


def _gap(entrant: Entrant, best: np.ndarray, comparisons: int) -> dict[str, Any]:
    losses = entrant.losses
    difference = losses - best
    difference = difference[~np.isnan(difference)]
    if len(difference) < 2:
        return {"gap": float(np.nanmean(losses) - np.nanmean(best))}
    gap, error = difference.mean(), difference.std(ddof=1) / np.sqrt(len(difference))
    # Unequal clusters are worth fewer than their number.
    df = min(len(difference) - 1, entrant.metrics.get("ate_df", np.inf))
    critical = critical_value(1 - 0.1 / comparisons, df)
    tied = gap <= critical * error + 1e-12 * np.nanmean(best)
    return {"gap": float(gap), "gap_se": float(error), "tied_with_best": bool(tied)}
