"""What a methods paper shows of a sweep: designs by estimators, a ranking, and curves."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from catebench.contracts.analysis import Drawing
from catebench.contracts.presentation import Presentation
from catebench.core.paths import natural_order
from catebench.display import tables
from catebench.display.exhibits import Exhibit
from catebench.display.printed import Printed
from catebench.display.typesetting import typeset
from catebench.results.csv_text import as_csv
from catebench.results.standings import by_root, ranking, standings, swept_numbers
from catebench.results.stored import StoredSweep

STEMS = ("comparison", "ranking", "learning_curve", "error_against_time")  # of its files
LABELS = {
    "cate_mse": "Mean squared error against the true CATE",
    "score_mse_diff": "Error against the doubly robust score, less a constant's",
}
_READING = (
    ", with its standard error. Bold is the best of a row, and those that a paired test cannot "
    "tell from it. An estimator that did not finish every replication (*) ranks last."
)
_RANKING = (
    "All estimators by their mean rank. The error ratio is the error over the design's lowest, as "
    "a geometric mean over the designs that it finished. Seconds are per fit."
)


def exhibits(sweep: StoredSweep) -> list[Exhibit]:
    """Of a sweep whose seeds are pooled."""
    if len(sweep.runs) < 2:
        return []
    table = standings(sweep)
    scored, found = table[table["criterion"] == "cate_mse"], []
    if len(scored) > 1:
        found.append(_comparison("comparison", scored, LABELS["cate_mse"]))
        rooted = by_root(sweep)
        if rooted.runs and len(roots := standings(rooted).query("criterion == 'cate_mse'")) > 1:
            found.append(_comparison("comparison_pehe", roots, "Root PEHE"))
    if _contested(scored) > 1:
        overall, caption = ranking(scored), _marked(scored, _RANKING)
        printed = typeset("ranking", overall, caption, Presentation("The estimators, ranked"))
        found.append(_table("ranking", printed, overall))
        points = overall.rename(columns={"error_ratio": "error"}).assign(
            synthetic=scored["synthetic"].any()
        )
        found += _against_time(points, "Error over the design's lowest, geometric mean")
    else:
        first = scored if len(scored) else table
        first = first[first["design"] == first["design"].mode()[0]]
        points = first.rename(columns={"fit_seconds": "seconds"})
        found += _against_time(points, LABELS[first["criterion"].iloc[0]])
    for key, stem in tables.file_names(swept_numbers(sweep)).items():
        found += _curve(f"learning_curve_{stem}", key, standings(sweep, without=key))
    return found


def overall_verdict(sweep: StoredSweep) -> str:
    """Nothing unless several designs have a truth."""
    scored = standings(sweep).query("criterion == 'cate_mse'")
    if (most := _contested(scored)) < 2:
        return ""
    entries = []
    for row in ranking(scored).dropna(subset="mean_rank").itertuples():
        facts = [f"{row.mean_rank:.1f}", *[f"on {row.designs} of them"] * int(row.designs < most)]
        facts += [f"did not finish {row.not_finished}"] * bool(row.not_finished)
        entries.append(f"{row.estimator} ({'; '.join(facts)})")
    return f"By mean rank over {most} designs: {', '.join(entries)}."


def _contested(table: pd.DataFrame) -> int:
    return int(table.dropna(subset="rank")["design"].nunique())


def _comparison(name: str, table: pd.DataFrame, what: str) -> Exhibit:
    overall = ranking(table).set_index("estimator")["mean_rank"]
    designs = sorted(table["design"].unique(), key=natural_order)

    def wide(column: str) -> pd.DataFrame:
        cells = table.pivot(index="design", columns="estimator", values=column)
        return cells.loc[designs, overall.index]

    decimals = table.groupby("design")["error"].transform(_decimals)
    table = table.assign(text=list(map(_cell, table.itertuples(), decimals, strict=True)))
    shown = wide("text")
    shown.loc["mean rank"] = overall.map("{:.2f}".format, na_action="ignore")
    bold = np.pad(wide("leads").eq(True).to_numpy(), ((0, 1), (1, 0)))
    parts = {"": wide("error"), " se": wide("se"), " best or tied": wide("leads")}
    numbers = pd.DataFrame({f"{e}{end}": parts[end][e] for e in overall.index for end in parts})
    numbers = numbers.reindex([*designs, "mean rank"])
    numbers.loc["mean rank", overall.index] = overall

    printed = Printed(
        what,
        _marked(table, what + _READING),
        ["Design", *shown.columns],
        shown.fillna("").reset_index().to_numpy().tolist(),
        [False, *[True] * shown.shape[1]],
        [""] * len(shown),
        bold=np.argwhere(bold).tolist(),
    )
    return _table(name, printed, numbers.rename_axis("design").reset_index())


def _table(name: str, printed: Printed, numbers: pd.DataFrame) -> Exhibit:
    files = tables.paper_files(name, printed) | {".csv": as_csv(numbers).encode()}
    return _with_files(Exhibit.of(name, printed), files)


def _with_files(exhibit: Exhibit, by_suffix: dict[str, bytes]) -> Exhibit:
    files = {exhibit.name + suffix: content for suffix, content in by_suffix.items()}
    return replace(exhibit, files=files, png=by_suffix.get(".png"))


def _decimals(errors: pd.Series) -> int:
    """Three digits for a row's lowest error."""
    lowest = errors[errors > 0].min()
    return int(np.clip(2 - np.floor(np.log10(lowest)), 0, 8)) if lowest > 0 else 0


def _cell(row: Any, decimals: float) -> str:
    if row.status != "finished":
        return f"{row.status}*"
    error, se = (f"{number:,.{int(decimals)}f}" for number in (row.error, row.se))
    return error + f" ({se})" * bool(pd.notna(row.se)) + "*" * bool(row.n_failed)


def _against_time(points: pd.DataFrame, label: str) -> list[Exhibit]:
    if len(points := points.dropna(subset="error")) < 2:
        return []
    from catebench.display.sweep_figures import draw_error_against_time

    draw = partial(draw_error_against_time, label=label)
    return [_figure("error_against_time", "Error against time", "", draw, points)]


def _curve(name: str, key: str, table: pd.DataFrame) -> list[Exhibit]:
    """Beside an estimator's own setting, the estimators that lack it are level lines."""
    is_number = table["value"].map(lambda value: type(value) in (int, float))
    table = table[is_number | table["value"].isna()].astype({"value": float}).dropna(subset="error")
    table = table[table.groupby("design")["value"].transform("nunique") > 1]
    if table.empty:
        return []
    from catebench.display.sweep_figures import draw_curves

    caption, draw = "The bars are one standard error.", partial(draw_curves, key=key, labels=LABELS)
    curve = _figure(name, f"Error by {key}", caption, draw, table)
    numbers = table[["design", "estimator", "value", "criterion", "error", "se"]]
    curve.files[f"{name}.csv"] = as_csv(numbers.rename(columns={"value": key})).encode()
    return [curve]


def _figure(name: str, title: str, caption: str, draw: Drawing, table: pd.DataFrame) -> Exhibit:
    from catebench.display.figures import saved

    return _with_files(Exhibit(name, title, caption), saved(draw, table, table["synthetic"].any()))


def _marked(table: pd.DataFrame, caption: str) -> str:
    return "Synthetic outcomes. " * bool(table["synthetic"].any()) + caption
