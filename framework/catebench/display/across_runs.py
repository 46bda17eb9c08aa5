"""The exhibits that set a contest's estimators side by side."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from catebench.contracts.presentation import Presentation
from catebench.display.contest import Contest
from catebench.display.exhibits import Exhibit
from catebench.display.tables import paper_files
from catebench.display.typesetting import typeset
from catebench.display.verdicts import ENOUGH_REPLICATIONS
from catebench.results.csv_text import as_csv
from catebench.results.stored import StoredSweep

MAX_PANELS = 12
_KS = {
    "ks_max": "Larger of both",
    "ks_max_p": "p-value",
    "ks_1": "Treated",
    "ks_1_p": "p-value",
    "ks_0": "Untreated",
    "ks_0_p": "p-value",
}
_KS_HOW = Presentation("Kolmogorov-Smirnov tests", headings=_KS)
_KS_CAPTION = (
    "Tests that the estimated effects explain the whole difference between the two outcome "
    "distributions, by the largest gap. They do not rank estimators. With a mass point in the "
    "outcome they reject even true effects that are continuous, and rarely ones with few values."
)
_HOLDING = {
    "ate_coverage": "Average effect covered",
    "group_coverage": "Group effects covered",
    "heterogeneity_rejects": "Test of heterogeneity rejects",
}


def exhibits(contest: Contest) -> list[Exhibit]:
    if not contest.by_interest:
        return [Exhibit.of("standings", contest.printed())]
    leading = [replace(one, leads=True) for one in [_standings(contest), *_curves(contest)]]
    return [*leading, *_sample(contest), *_tests(contest), *_of_metrics(contest)]


def ks_files(sweep: StoredSweep) -> dict[str, bytes]:
    if "ks_max" not in sweep.board:
        return {}
    rows = [run.labels | {key: run.metrics.get(key) for key in _KS} for run in sweep.runs]
    table = pd.DataFrame(rows).dropna(subset="ks_max").dropna(axis=1, how="all")
    caption = (
        "Synthetic outcomes. " * any(run.record["synthetic"] for run in sweep.runs) + _KS_CAPTION
    )
    files = paper_files("ks", typeset("ks", table, caption, _KS_HOW))
    return {f"ks{suffix}": content for suffix, content in files.items()} | {
        "ks.csv": as_csv(table).encode()
    }


def _standings(contest: Contest) -> Exhibit:
    exhibit = Exhibit.of("standings", contest.printed())
    if len(contest.table) < 3:
        return exhibit
    from catebench.display.sweep_figures import draw_leaderboard

    units = contest.by_interest[0].subject.outcome or "the outcome"
    draw = partial(draw_leaderboard, label=f"{contest.error_words}, in units of {units}")
    return replace(exhibit, png=_png(draw, contest.table, contest))


def _sample(contest: Contest) -> Iterator[Exhibit]:
    run = contest.by_interest[0]
    counts = {words.capitalize(): count for words, count in run.subject.counts.items()}
    counts |= {f"Left out: rows {why}": n for why, n in run.record["left_out"].items() if n}
    if counts and not contest.is_monte_carlo:
        table = pd.DataFrame(counts.items(), columns=["what", "count"])
        yield Exhibit.of("sample", typeset("", table, "", Presentation("The sample")), "size")


def _tests(contest: Contest) -> Iterator[Exhibit]:
    if len(contest.tests) > 1:
        rows = [*contest.tests.items(), ("combined", contest.heterogeneity_p)]
        caption = "The test draws on an estimator's predictions, so each has its own p-value."
        table, how = (
            pd.DataFrame(rows, columns=["estimator", "p"]),
            Presentation("The test, by estimator"),
        )
        yield Exhibit.of("tests", typeset("", table, caption, how), "differs")


def _of_metrics(contest: Contest) -> Iterator[Exhibit]:
    def table_of(keys: dict[str, str]) -> pd.DataFrame:
        table = contest.finished.reindex(columns=["name", *keys]).dropna(subset=[*keys], how="all")
        return table.rename(columns={"name": "estimator"})

    if len(table := table_of(_KS)):
        yield Exhibit.of("ks", typeset("", table, _KS_CAPTION, _KS_HOW), "distribution")
    is_long = contest.by_interest[0].metrics.get("replications", 0) >= ENOUGH_REPLICATIONS
    if is_long and len(table := table_of(_HOLDING)):
        how = Presentation("Do intervals and the test hold?", headings=_HOLDING, percent=_HOLDING)
        caption = "Shares of the replications, for 95% intervals and a 5% test."
        yield Exhibit.of("holding", typeset("", table, caption, how))


def _curves(contest: Contest) -> Iterator[Exhibit]:
    """A panel for each estimator, of every table that says along which column."""
    presentations = contest.by_interest[0].presentations
    for name, how in sorted(presentations.items(), key=lambda pair: not pair[1].leads):
        if not how.along:
            continue
        having = {contest.names[r]: r for r in contest.by_interest if r.file(f"{name}.csv")}
        if len(runs := list(having.values())[:MAX_PANELS]) < 2:
            continue
        from catebench.display.sweep_figures import draw_panels

        table = pd.concat({contest.names[run]: run.table(name) for run in runs}, names=["name"])
        draw = partial(draw_panels, how=how, outcome=runs[0].subject.outcome)
        caption = f"Each estimator's own estimates, with {how.level:.0%} intervals, on one scale."
        png = _png(draw, table.droplevel(1).reset_index(), contest)
        yield Exhibit(
            f"{name}_compared", f"{how.title}, by estimator", caption, how.question, png=png
        )


def _png(draw: Any, table: pd.DataFrame, contest: Contest) -> bytes:
    from catebench.display.figures import as_png

    return as_png(draw, table, contest.runs[0].record["synthetic"])
