"""One self-contained page for a sweep, built from its stored results alone."""

import base64
import io
from collections.abc import Iterator
from functools import partial
from importlib import resources
from typing import Any

import jinja2
import pandas as pd

from catebench.contracts.analysis import Drawing
from catebench.display import comparison, tables, verdicts
from catebench.results.csv_text import as_csv
from catebench.results.pooling import pool_seeds
from catebench.results.standings import criterion
from catebench.results.stored import StoredRun, StoredSweep
from catebench.stats.averages import critical_value

_KS = ["ks_max", "ks_max_p", "ks_1", "ks_1_p", "ks_0", "ks_0_p"]
_KS_CAPTION = (
    "Kolmogorov-Smirnov tests that the CATEs explain the whole difference between the outcome "
    "distributions. They test nesting and do not rank estimators: with a mass point in the "
    "outcome they reject even a true CATE that is continuous, and rarely one with few values."
)


def sweep_files(sweep: StoredSweep) -> dict[str, bytes]:
    """All that a results folder holds about its runs together, by file name."""
    pooled, ks = pool_seeds(sweep), _ks_table(sweep)
    exhibits = comparison.exhibits(pooled)
    shown: dict[bytes, str] = {}
    page = _template().render(
        name=sweep.name,
        overall=comparison.overall_verdict(pooled),
        exhibits=exhibits,
        contests=[_contest(runs, board) for runs, board in pooled.contests()],
        ks=ks,
        ks_caption=_KS_CAPTION,
        runs=[_run(run, shown) for runs, _ in sweep.contests() for run in runs],
    )
    files = {"leaderboard.csv": as_csv(sweep.board).encode(), "report.html": page.encode()}
    for exhibit in exhibits:
        files |= exhibit.files
    if ks is not None:
        synthetic = any(run.record["synthetic"] for run in sweep.runs)
        files |= tables.table_files("ks", ks, "Synthetic outcomes. " * synthetic + _KS_CAPTION, "")
    return files


def _template() -> jinja2.Template:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters["cell"] = tables.cell_text
    environment.filters["embedded"] = _embedded
    source = resources.files("catebench.display") / "report.html"
    return environment.from_string(source.read_text(encoding="utf-8"))


def _contest(runs: list[StoredRun], board: pd.DataFrame) -> dict[str, Any]:
    image = None
    if len(points := _points(runs, board)) > 1:
        from catebench.display import sweep_figures

        label, synthetic = comparison.LABELS[criterion(board)], runs[0].record["synthetic"]
        bars = partial(sweep_figures.draw_leaderboard, label=f"{label},\nwith 95% intervals")
        image = _image(bars, points, synthetic)
    return {
        "heading": verdicts.heading(runs),
        "verdict": verdicts.verdict(runs, board),
        "notes": verdicts.notes(runs),
        "table": verdicts.summary_table(runs, board),
        "image": image,
    }


def _points(runs: list[StoredRun], board: pd.DataFrame) -> pd.DataFrame:
    key = criterion(board)
    wanted = [key, f"{key}_se", "tied_with_best", "replications", "n_clusters"]
    board = board.reindex(columns=wanted).assign(name=verdicts.names(runs)).dropna(subset=key)
    units = board["replications" if runs[0].record["is_monte_carlo"] else "n_clusters"]
    margin = board[f"{key}_se"] * [critical_value(0.95, count - 1) for count in units]
    points = {"name": board["name"], "error": board[key]}
    return pd.DataFrame(points | {"margin": margin, "leads": board["tied_with_best"].ne(False)})


def _ks_table(sweep: StoredSweep) -> pd.DataFrame | None:
    if "ks_max" not in sweep.board:
        return None
    rows = [run.labels | {k: run.metrics.get(k) for k in _KS} for run in sweep.runs]
    return pd.DataFrame(rows).dropna(subset="ks_max").dropna(axis=1, how="all")


def _run(run: StoredRun, shown: dict[bytes, str]) -> dict[str, Any]:
    metrics = pd.DataFrame(run.metrics.items(), columns=["metric", "value"])
    changed: list[str] = []
    items = list(_items(run, shown, changed))
    return {
        "title": run.title,
        "id": run.folder.name,
        "run": run,
        "metrics": metrics,
        "parts": items,
        "changed": changed,
    }


def _items(run: StoredRun, shown: dict[bytes, str], changed: list[str]) -> Iterator[dict[str, Any]]:
    """What does not depend on the estimator is shown once, and linked from the other runs."""
    for name, caption in run.record["tables"].items():
        if (path := run.file(f"{name}.csv")) is None:
            changed.append(name)
            continue
        anchor = f"{run.folder.name}-{name}"
        first = shown.setdefault(f"{name} {caption}".encode() + path.read_bytes(), anchor)
        item = {"name": name, "id": anchor, "caption": caption, "image": None, "table": None}
        if first != anchor:
            yield item | {"same_as": first}
            continue
        if image := run.file(f"{name}.png"):
            item["image"] = _embedded(image.read_bytes())
        elif name in run.record["figures"]:
            changed.append(name)
        if len(table := run.table(name)) <= tables.MAX_PAPER_ROWS:
            item["table"] = table
        yield item | {"same_as": None}


def _image(draw: Drawing, table: pd.DataFrame, synthetic: bool) -> str:
    from catebench.display.figures import drawn

    with drawn(draw, table, synthetic) as figure:
        figure.savefig(buffer := io.BytesIO(), format="png")
    return _embedded(buffer.getvalue())


def _embedded(png: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(png).decode()
