"""A contest's result in plain words, for the terminal and the report."""

from typing import Any

import pandas as pd

from catebench.display import headline
from catebench.display.tables import cell_text
from catebench.results.labels import run_title
from catebench.results.standings import criterion
from catebench.results.stored import StoredRun

# These run unasked, and often have nothing to show. The run's own note still says so.
_NOT_NEWS = tuple(f"The analysis '{name}' does not apply." for name in ("model", "curves"))


def heading(runs: list[StoredRun]) -> str:
    record = runs[0].record
    shared = {k: v for k, v in runs[0].labels.items() if k not in ("estimator", "covariates")}
    shared = {k: v for k, v in shared.items() if all(run.labels.get(k) == v for run in runs)}
    if record["is_monte_carlo"]:
        shared.pop("replications", None)
    parts = [record["data_title"], f"design {run_title(shared)}"]
    if record["is_monte_carlo"]:
        seeds = f" with each of {len(runs[0].folders)} seeds" * (len(runs[0].folders) > 1)
        parts.append(f"{record['parameters']['replications']} replications{seeds}")
    synthetic = any(run.record["synthetic"] for run in runs)
    return ", ".join(filter(None, parts)) + " (synthetic outcomes)" * synthetic


def names(runs: list[StoredRun]) -> list[str]:
    """Each run's estimator, with whatever else tells it from the others."""
    keys = {key for run in runs for key in run.labels} - {"estimator"}
    varying = {key for key in keys if len({str(run.labels.get(key)) for run in runs}) > 1}
    details = [run_title({k: v for k, v in run.labels.items() if k in varying}) for run in runs]
    return [
        f"{run.labels['estimator']} ({detail})" if detail else run.labels["estimator"]
        for run, detail in zip(runs, details, strict=True)
    ]


def summary_table(runs: list[StoredRun], board: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for name, (_, row) in zip(names(runs), board.iterrows(), strict=True):
        shown: dict[str, Any] = {"estimator": name}
        if row["status"] == "finished" and pd.notna(row.get("fit_seconds")):
            if criterion(board) == "cate_mse":
                shown["cate_mse (se)"] = _with_error(row, "cate_mse")
            else:
                shown["score_mse less constant's (se)"] = _with_error(row, "score_mse_diff")
            if len(runs) > 1:
                standing = "behind" if _is(row, "tied_with_best", False) else "tied with best"
                shown["standing"] = "best" if row["rank"] == 1 else standing
            shown["seconds"] = f"{row['fit_seconds']:.2f}"
        else:
            shown["standing"] = row["status"]
        rows.append(shown)
    return pd.DataFrame(rows)


def verdict(runs: list[StoredRun], board: pd.DataFrame) -> list[str]:
    board = board.assign(name=names(runs))
    finished = board[board["status"] == "finished"]
    if finished.empty:
        return ["No cell finished."]
    best, lines = finished.iloc[0], []
    if runs[0].record["is_monte_carlo"]:
        lines.append("The effect here is planted, so it says nothing of real heterogeneity.")
        lines += headline.inference_sentences(finished)
    else:
        lines += headline.effect_sentences(finished)
    if len(finished) > 1 and pd.notna(best.get("fit_seconds")):
        tied = [
            row["name"]
            for _, row in finished[1:].iterrows()
            if not _is(row, "tied_with_best", False)
        ]
        rest = f"It cannot be told from {', '.join(tied)}." if tied else "All others are behind it."
        lines.append(f"{best['name']} leads. {rest}")
    lines += headline.against_constant(
        finished, criterion(finished), runs[0].record["is_monte_carlo"]
    )
    return lines


def notes(runs: list[StoredRun]) -> list[str]:
    grouped: dict[str, list[str]] = {}
    for name, run in zip(names(runs), runs, strict=True):
        reason = run.record["reason"]
        if "traceback.txt" in run.record.get("files", ()):
            reason += f" See {run.folder.name}/traceback.txt."
        for note in filter(None, [reason, *run.record["notes"]]):
            if not note.startswith(_NOT_NEWS):
                grouped.setdefault(note, []).append(name)
    left_out = runs[0].record["left_out"].items()
    return [f"Left out: {count:,} rows {reason}." for reason, count in left_out if count] + [
        f"{', '.join(named) if len(named) < max(len(runs), 2) else 'All'}: {note}"
        for note, named in grouped.items()
    ]


def _is(row: pd.Series, key: str, value: bool) -> bool:
    return pd.notna(row.get(key)) and bool(row[key]) == value


def _with_error(row: pd.Series, key: str, words: str = "") -> str:
    error = row.get(f"{key}_se")
    return cell_text(row[key]) + (f" ({words}{cell_text(error)})" if pd.notna(error) else "")
