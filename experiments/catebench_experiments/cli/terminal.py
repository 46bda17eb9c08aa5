"""What a sweep prints."""

import shutil
import sys

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table

from catebench import Study
from catebench.display import verdicts
from catebench.display.tables import cell_text
from catebench.results.stored import StoredSweep


def _console() -> Console:
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 160
    return Console(markup=False, highlight=False, emoji=False, width=width)


def show_study(study: Study) -> None:
    """What was read: the rows kept and left out, and each column's role and type."""
    sample, console = study.sample, _console()
    treated = int(sample.treatment.sum())
    console.print(f"{'SYNTHETIC DATA: ' * study.synthetic}{study.title}", style="bold")
    counts = f"{len(sample):,} of {len(study.frame):,} rows kept: {treated:,} treated"
    clusters = f", in {sample.n_clusters:,} clusters" * sample.is_clustered
    console.print(f"{counts}, {len(sample) - treated:,} controls{clusters}.")
    for reason, count in sample.left_out.items():
        console.print(f"Left out: {count:,} rows {reason}.", style="yellow")

    column = study.frame[study.roles["treatment"]].iloc[sample.rows]
    arms = [cell_text(column.iloc[(sample.treatment == arm).argmax()]) for arm in (1, 0)]
    kinds = {"treatment": f"treated = {arms[0]}, control = {arms[1]}", "cluster": "id"}
    rows = [(role, kinds.get(role, "number"), str(name)) for role, name in study.roles.items()]
    if blocks := getattr(sample, "block_name", ""):
        rows = [row for row in rows if row[0] != "blocks"] + [("blocks", "adjusted for", blocks)]
    groups: dict[str, list[str]] = {}
    missing = sample.controls.isna().sum()
    for covariate in sample.control_schema.covariates:
        facts = [f"{len(covariate.levels)} levels"] if covariate.levels else []
        facts += [f"{missing[covariate.name]:,} missing"] if covariate.has_missing else []
        kind = "category" if covariate.levels else "number"
        if pd.api.types.is_datetime64_any_dtype(study.frame[covariate.name]):
            kind = "date"
        described = f"{covariate.name} ({', '.join(facts)})" if facts else str(covariate.name)
        groups.setdefault(kind, []).append(described)
    rows += [("covariates", kind, ", ".join(names)) for kind, names in groups.items()]
    console.print(_table(pd.DataFrame(rows, columns=["role", "type", "columns"])))


def show_leaderboard(sweep: StoredSweep) -> None:
    console = _console()
    for runs, board in sweep.contests():
        console.print(f"\n{verdicts.heading(runs)}", style="bold")
        console.print(_table(verdicts.summary_table(runs, board)))
        for line in [*verdicts.verdict(runs, board), *verdicts.notes(runs)]:
            console.print(line)


def show_next_steps(sweep: StoredSweep) -> None:
    lines = [
        f"\nResults are in {sweep.out}: leaderboard.csv, report.html, and a folder per run.",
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
