"""Copy stored runs to MLflow.

One process beside the sweep's own logs, and only from files. So workers need no server, a server
that dies loses nothing, and a rerun logs what is missing.
"""

import json
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from catebench.core.errors import InputError
from catebench.library.saving import Published, has_more
from catebench.results.standings import criterion
from catebench.results.stored import StoredRun, StoredSweep
from catebench_experiments.tracking import mlflow_store, runs

_STANDING = ["rank", "tied_with_best"]
_NAME = "mlflow.runName"
_DESCRIPTION = "mlflow.note.content"
_OWN = "[The comparison's tables and curves]"  # A description that starts otherwise is the user's.


def check_server(experiment: str) -> None:
    """A named server must answer before any work starts."""
    if mlflow_store.named_uri():
        with _explained("Nothing was run. Start it, or unset MLFLOW_TRACKING_URI."):
            mlflow_store.open_experiment(mlflow_store.open_client(), experiment)


def log_sweep(published: Published) -> None:
    """Log the latest command's runs, and bring the earlier ones' names and ranks up to date."""
    sweep, latest = published.sweep, set(published.latest)
    cure = f"The results are safe in {sweep.out}; the same command logs them without refitting."
    with _explained(cure), mlflow_store.writing():
        client = mlflow_store.open_client()
        experiment = mlflow_store.open_experiment(client, sweep.name)
        board, logged = sweep.board.set_index("run"), _runs_by_folder(client, experiment)
        client.set_experiment_tag(
            experiment, f"mlflow.sharedViewState.{mlflow_store.VIEW}", _view(sweep)
        )
        holder = None
        for run in sweep.runs:
            copies = logged[run.folder.name]
            found = next((old for old in copies if _is_copy(old, run)), None)
            if run.folder.name in latest:
                _delete(client, [o for o in copies if o is not found and _is_superseded(o, run)])
                found = found or _log_run(client, experiment, run)
                holder = holder or found
            if found is not None:
                standing = board.loc[run.folder.name].reindex(_STANDING).dropna().to_dict()
                _retag(client, found, standing | {"sweep": sweep.name, _NAME: run.title[:250]})
        if holder and published.exhibits:
            _describe(client, experiment, holder.info.run_id, published.exhibits)
        for folder in published.others:
            if folder in published.outdated:
                _delete(client, logged.pop(folder, []))
            for old in logged[folder]:
                _retag(client, old, {})


def _view(sweep: StoredSweep) -> str:
    """A saved view of the runs table, which by default shows no metric and no parameter."""
    board = sweep.board
    leading = {n for r in sweep.runs for n in runs.headline(r.metrics, r.record["is_monte_carlo"])}
    shown = [name + end for name in sorted(leading) for end in ("", "_se")]
    columns = [f"params.`{runs.key(key)}`" for key in sweep.runs[0].labels]
    columns += [f"metrics.`{name}`" for name in shown if name in board]
    state = {
        "selectedColumns": [*columns, "tags.`tied_with_best`"],
        "runsHiddenMode": "SHOW_ALL",
        "orderByKey": f"metrics.`{criterion(board)}`",
        "orderByAsc": True,
    }
    created = int(1000 * time.time())
    return json.dumps({"name": mlflow_store.VIEW, "createdAt": created, "state": json.dumps(state)})


def _runs_by_folder(client: Any, experiment: str) -> dict[str, list[Any]]:
    found, token = defaultdict(list), None
    while True:
        page = client.search_runs([experiment], page_token=token)
        for run in page:
            found[run.data.tags.get("folder")].append(run)
        if not (token := page.token):
            return found


def _is_copy(old: Any, run: StoredRun) -> bool:
    is_same = old.data.tags.get("catebench.key") == runs.result_key(run)
    return is_same and old.info.status == runs.STATUS[run.status]


def _is_superseded(old: Any, run: StoredRun) -> bool:
    """A more precise run with the same settings, from another results folder, stays."""
    counts = json.loads(old.data.tags.get("catebench.counts", "{}"))
    return old.info.status != "FINISHED" or not has_more(counts, run.record["counts"])


def _delete(client: Any, copies: list[Any]) -> None:
    """MLflow keeps them, and lists them under Deleted."""
    for old in copies:
        if old.info.status == "RUNNING":
            client.set_terminated(old.info.run_id, "KILLED")
        client.delete_run(old.info.run_id)


def _retag(client: Any, run: Any, tags: dict[str, Any]) -> None:
    """Set `tags`, and remove any standing that they do not have."""
    from mlflow.entities import RunTag

    present = run.data.tags
    if new := [RunTag(key, str(v)) for key, v in tags.items() if present.get(key) != str(v)]:
        client.log_batch(run.info.run_id, tags=new)
    for key in present.keys() & (set(_STANDING) - tags.keys()):
        client.delete_tag(run.info.run_id, key)


def _log_run(client: Any, experiment: str, run: StoredRun) -> Any:
    created = runs.start(client, experiment, run.folder.name, run.title, run.record)
    runs.log_replications(client, created.info.run_id, runs.stored_replications(run))
    runs.finish(client, created.info.run_id, run)
    return created


def _describe(client: Any, experiment: str, run_id: str, exhibits: list[Path]) -> None:
    """MLflow keeps files with runs only, so one run holds the comparison as it stands now."""
    for path in exhibits:
        client.log_artifact(run_id, str(path), "comparison")
    table = next((p.read_text("utf-8") for p in exhibits if p.name == "comparison.md"), "")
    link = f"#/experiments/{experiment}/runs/{run_id}/artifacts/comparison"
    if client.get_experiment(experiment).tags.get(_DESCRIPTION, _OWN).startswith(_OWN):
        text = f"{_OWN}({link})\n\n{table if len(table) < 4500 else ''}"
        client.set_experiment_tag(experiment, _DESCRIPTION, text)


@contextmanager
def _explained(cure: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # A server's errors quote its address, which may hold a password.
        cause = type(error).__name__ if mlflow_store.named_uri() else str(error).partition("\n")[0]
        raise InputError(
            f"Cannot use the MLflow store {mlflow_store.describe()} ({cause}). {cure}"
        ) from None
