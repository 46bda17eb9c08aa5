"""How each estimator did on each design, as one long table, and the rankings that follow."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from catebench.results.labels import Labels, run_title
from catebench.results.stored import StoredRun, StoredSweep

_OF_THE_ESTIMATOR = ("estimator", "covariates", "nuisance")
_OF_THE_DESIGN = ("design", "data", "seed", "replications", "draws", "catebench")
_NO_AXES = ("seed", "estimator.seed", "replications")


def criterion(board: pd.DataFrame) -> str:
    has_truth = "cate_mse" in board and board["cate_mse"].notna().any()
    return "cate_mse" if has_truth else "score_mse_diff"


def standings(sweep: StoredSweep, without: str = "") -> pd.DataFrame:
    """A row per design and estimator. Their names leave out the setting `without`.

    An estimator that failed or was skipped shares the last ranks of its design. One without a
    rival has no rank.
    """
    hidden = {without}
    if len({run.labels["covariates"] for run in sweep.runs}) == 1:
        hidden.add("covariates")
    parts, seen = [], Counter[tuple[str, str]]()
    for runs, board in sweep.contests():
        key, value = criterion(board), [run.labels.get(without) for run in runs]
        design = _name(runs[0], _OF_THE_DESIGN, hidden)
        # Equal settings can meet other draws, as observed data do under another nuisance learner.
        which = design, str(value[0]) * without.startswith(_OF_THE_DESIGN)
        seen[which] += 1
        wanted = [key, f"{key}_se", "rank", "tied_with_best", "status", "n_failed", "fit_seconds"]
        part = board.reindex(columns=wanted).rename(columns={key: "error", f"{key}_se": "se"})
        part = part.assign(
            design=design + f" ({seen[which]})" * (seen[which] > 1),
            estimator=[_name(run, _OF_THE_ESTIMATOR, hidden) for run in runs],
            value=pd.Series(value, dtype=object),
            criterion=key,
            synthetic=any(run.record["synthetic"] for run in runs),
        ).drop_duplicates(["estimator", "value"])  # Runs may differ in their analyses alone.
        is_whole = part["n_failed"] == 0
        part["rank"] = part["error"].where(is_whole).rank(na_option="bottom")
        part["leads"] = is_whole & (part.pop("tied_with_best").eq(True) | (part["rank"] == 1))
        parts.append(part if len(part) > 1 else part.assign(rank=np.nan, leads=False))
    return pd.concat(parts, ignore_index=True)


def by_root(sweep: StoredSweep) -> StoredSweep:
    """The Monte Carlos that report root PEHE, with that in the place of `cate_mse`."""
    runs = [run for run in sweep.runs if run.record["is_monte_carlo"]]
    lacking = {run.contest for run in runs if run.metrics and "pehe" not in run.metrics}
    return replace(sweep, runs=[_rooted(run) for run in runs if run.contest not in lacking])


def ranking(table: pd.DataFrame) -> pd.DataFrame:
    """Over the designs of `standings`, the best mean rank first.

    A mean over fewer designs says less, so those that were not run on all come last.
    """
    errors = table["error"].where(table["n_failed"] == 0).clip(lower=1e-300)
    table = table.assign(
        log_ratio=np.log(errors / errors.groupby(table["design"]).transform("min")).where(
            table["rank"] > 0
        ),
        failed=errors.isna(),
    )
    overall = table.groupby("estimator", sort=False).agg(
        mean_rank=("rank", "mean"),
        error_ratio=("log_ratio", "mean"),
        best_or_tied=("leads", "sum"),
        designs=("rank", "count"),
        not_finished=("failed", "sum"),
        seconds=("fit_seconds", "mean"),
    )
    overall["error_ratio"] = np.exp(overall["error_ratio"])
    order = {"designs": False, "mean_rank": True, "error_ratio": True}
    return overall.sort_values([*order], ascending=[*order.values()]).reset_index()


def swept_numbers(sweep: StoredSweep) -> Iterator[str]:
    """The settings of the fit that take several numbers."""
    for key in dict.fromkeys(key for run in sweep.runs for key in run.labels):
        values = [run.labels[key] for run in sweep.runs if key in run.labels]
        is_axis = key.startswith((*_OF_THE_ESTIMATOR, *_OF_THE_DESIGN)) and key not in _NO_AXES
        if is_axis and len({value for value in values if type(value) in (int, float)}) > 1:
            yield key


def _name(run: StoredRun, sides: tuple[str, ...], hidden: set[str]) -> str:
    own: Labels = {k: v for k, v in run.labels.items() if k.startswith(sides) and k not in hidden}
    short = {key.removeprefix(f"{sides[0]}."): value for key, value in own.items()}
    return run_title(short).replace(" | ", ", ")


def _rooted(run: StoredRun) -> StoredRun:
    roots = {f"cate_mse{end}": run.metrics.get(f"pehe{end}", np.nan) for end in ("", "_se")}
    return replace(run, metrics=run.metrics | roots, losses=np.sqrt(run.losses))
