"""What a sweep prints."""

import shutil
import sys

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table

from catebench import Study
from catebench.data.arms import Arms
from catebench.data.levels import describe_merge
from catebench.display import run_names, verdicts
from catebench.display.comparison import overall_verdict
from catebench.display.contest import Contest
from catebench.display.numbers import cell_text
from catebench.library.saving import Published
from catebench.results.pooling import pool_seeds

_TIMES = {"M": "date (days)", "m": "duration (days)"}


def _console() -> Console:
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 160
    return Console(markup=False, highlight=False, emoji=False, width=width)


def show_study(study: Study) -> None:
    """What was read: the rows kept and left out, and each column's role and type."""
    sample, console = study.sample, _console()
    treated = int((sample.treatment if sample.take_up is None else sample.take_up).sum())
    console.print(f"{'SYNTHETIC DATA: ' * study.synthetic}{study.title}", style="bold")
    counts = f"{len(sample):,} of {len(study.frame):,} rows kept: {treated:,} treated"
    clusters = f", in {sample.n_clusters:,} clusters" * sample.is_clustered
    console.print(f"{counts}, {len(sample) - treated:,} controls{clusters}.")
    for reason, count in sample.left_out.items():
        console.print(f"Left out: {count:,} rows {reason}.", style="yellow")

    column = study.frame[study.roles["treatment"]]
    control, *others = Arms.of(column, study.treated, study.control, study.arms).names
    kinds = {"treatment": f"treated = {', '.join(others)}, control = {control}", "cluster": "id"}
    named = {role: name for role, name in study.roles.items() if not role.startswith("block")}
    rows = [(role, kinds.get(role, "number"), str(name)) for role, name in named.items()]
    if sample.block_name:
        rows.append(("blocks", "adjusted for", sample.block_name))
    groups: dict[str, list[str]] = {}
    missing = sample.controls.isna().sum()
    for covariate in sample.control_schema.covariates:
        facts = [f"{len(covariate.levels)} levels"] if covariate.levels else []
        facts += [f"{missing[covariate.name]:,} missing"] if covariate.has_missing else []
        facts += [describe_merge(spellings) for spellings in covariate.merged]
        kind = _TIMES.get(study.frame[covariate.name].dtype.kind, "number")
        kind = "category" if covariate.levels else kind
        described = f"{covariate.name} ({', '.join(facts)})" if facts else str(covariate.name)
        groups.setdefault(kind, []).append(described)
    rows += [("covariates", kind, ", ".join(names)) for kind, names in groups.items()]
    console.print(_table(pd.DataFrame(rows, columns=["role", "type", "columns"])))


def show_leaderboard(published: Published) -> None:
    """The contests of the latest command, with the earlier runs that are in them."""
    console, latest = _console(), set(published.latest)
    pooled = pool_seeds(published.sweep)
    for runs, board in pooled.contests():
        if latest.isdisjoint(name for run in runs for name in run.folders):
            continue
        contest = Contest(runs, board)
        console.print(f"\n{run_names.heading(runs)}", style="bold")
        standings = contest.printed()
        console.print(_table(pd.DataFrame(standings.rows, columns=standings.header)))
        for line in verdicts.sentences(contest):
            console.print(line)
    if overall := overall_verdict(pooled):
        console.print(f"\n{overall}", style="bold")
    for notice in published.notices:
        print(f"catebench: {notice}", file=sys.stderr)


def show_next_steps(published: Published) -> None:
    sweep, report = published.sweep, published.report.name
    compared = ", the comparison" * bool(published.exhibits)
    lines = [
        f"\nResults are in {sweep.out}: {report}, the leaderboard{compared}, and a folder per run.",
        "Next:",
        "  catebench ui      compare the runs in MLflow",
        "  catebench list    see the estimators, designs and analyses",
    ]
    if all(run.record["parameters"].get("data") != "file" for run in sweep.runs):
        own = "data=file data.path=FILE data.outcome=Y data.treatment=D 'data.covariates=[A,B]'"
        lines.append(f"  catebench {own}")
    print("\n".join(lines))


def _table(frame: pd.DataFrame) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for name in frame:
        table.add_column(str(name), overflow="fold")
    for row in frame.itertuples(index=False):
        table.add_row(*map(cell_text, row))
    return table
