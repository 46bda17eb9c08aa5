"""A sweep over `seed` repeats one Monte Carlo, so its runs are ranked as one."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import pandas as pd

from catebench.results.labels import Labels, run_title
from catebench.results.stored import StoredRun, StoredSweep

_WITH_ERROR = ("cate_mse", "cate_mse_diff", "pehe")  # those whose error a verdict or a table uses


def pool_seeds(sweep: StoredSweep) -> StoredSweep:
    """Contests that differ only in their seed, and have the same entrants, become one."""
    contests: dict[str, dict[str, StoredRun]] = defaultdict(dict)
    runs = []
    for run in sweep.runs:
        own = contests[run.contest]
        if not (run.record["is_monte_carlo"] and "seed" in run.labels) or _title(run) in own:
            runs.append(run)
        else:
            own[_title(run)] = run
    alike: dict[Hashable, list[dict[str, StoredRun]]] = defaultdict(list)
    for entrants in filter(None, contests.values()):
        alike[frozenset(entrants), next(iter(entrants.values())).record["data_hash"]].append(
            entrants
        )
    for seeds in alike.values():
        runs += [_pooled([entrants[title] for entrants in seeds]) for title in seeds[0]]
    return replace(sweep, runs=runs)


def _title(run: StoredRun) -> str:
    return run_title(_unseeded(run))


def _unseeded(run: StoredRun) -> Labels:
    return {key: value for key, value in run.labels.items() if key != "seed"}


def _pooled(runs: list[StoredRun]) -> StoredRun:
    if len(runs) == 1:
        return runs[0]
    finished = [run for run in runs if run.status == "finished"]
    first = next((run for run in finished if run.record["reason"]), (finished or runs)[0])
    record = first.record | {"pooled": [run.folder.name for run in runs]}
    pooled = replace(first, record=record, labels=_unseeded(first), contest=runs[0].contest)
    if not finished:
        return pooled
    if len(finished) < len(runs):
        record["reason"] = f"It did not finish with {len(runs) - len(finished)} of the seeds."
    missing = np.full(len(first.losses), np.nan)
    losses = np.array([run.losses if run.status == "finished" else missing for run in runs])
    table = pd.DataFrame([run.metrics for run in finished])
    counts = table["replications"].to_numpy()
    metrics = (table.mul(counts, axis=0).sum() / (table.notna().T @ counts)).to_dict()
    if not record["is_simulated"]:  # Each seed meets the same realisations.
        return replace(pooled, metrics=metrics, losses=losses.mean(axis=0))
    total = metrics["replications"] = counts.sum()
    for name in table.columns.intersection(_WITH_ERROR):
        errors = table.reindex(columns=[f"{name}_se"]).iloc[:, 0].fillna(0)
        squares = counts @ ((counts - 1) * errors**2 + (table[name] - metrics[name]) ** 2)
        metrics[f"{name}_se"] = np.sqrt(squares / total / (total - 1)) if total > 1 else np.nan
    return replace(pooled, metrics=metrics, losses=losses.ravel())
