"""Copy stored runs to MLflow.

One process beside the sweep's own logs, and only from finished files. So workers need no server, a
server that dies loses nothing, and a rerun logs what is missing.
"""

import json
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from catebench.core.errors import InputError
from catebench.display.verdicts import criterion
from catebench.results.stored import StoredRun, StoredSweep
from catebench_experiments.tracking import mlflow_store

_PER_REPLICATION = ("cate_mse", "score_mse", "ate", "fit_seconds")
_SHOWN = ["cate_mse", "cate_mse_se", "score_mse_diff", "score_mse_diff_se", "ate", "fit_seconds"]
_STATUS = {"finished": "FINISHED", "skipped": "KILLED", "failed": "FAILED"}


def check_server(experiment: str) -> None:
    """A named server must answer before any work starts."""
    if mlflow_store.named_uri():
        with _explained("Nothing was run. Start it, or unset MLFLOW_TRACKING_URI."):
            mlflow_store.open_experiment(mlflow_store.open_client(), experiment)


def log_sweep(sweep: StoredSweep) -> None:
    cure = f"The results are safe in {sweep.out}; the same command logs them without refitting."
    with _explained(cure), nullcontext() if mlflow_store.named_uri() else mlflow_store.local_lock():
        client = mlflow_store.open_client()
        experiment = mlflow_store.open_experiment(client, sweep.name)
        board = sweep.board.set_index("run")
        client.set_experiment_tag(
            experiment, f"mlflow.sharedViewState.{mlflow_store.VIEW}", _view(sweep)
        )
        for run in sweep.runs:
            run_id = _find_or_replace(client, experiment, run) or _log_run(client, experiment, run)
            standing = board.loc[run.folder.name].reindex(["rank", "tied_with_best"]).dropna()
            client.log_batch(run_id, tags=_tags({"sweep": sweep.name, **standing.to_dict()}))


def _view(sweep: StoredSweep) -> str:
    """A saved view of the runs table, which by default shows no metric and no parameter."""
    board = sweep.board
    columns = [f"params.`{_key(key)}`" for key in sweep.runs[0].labels]
    columns += [f"metrics.`{name}`" for name in _SHOWN if name in board]
    order = f"metrics.`{criterion(board)}`"
    columns.append("tags.`tied_with_best`")
    layout = {"selectedColumns": columns, "columnWidths": {"attributes.`Run Name`": 330}}
    return json.dumps(layout | {"orderByKey": order, "orderByAsc": True})


def _find_or_replace(client: Any, experiment: str, run: StoredRun) -> str | None:
    """The MLflow run that holds this result. Unfinished and outdated copies are deleted."""
    found = None
    query = f"tags.`catebench.identity` = '{run.record['identity']}'"
    for old in client.search_runs([experiment], query):
        tags = old.data.tags
        is_same = (
            tags.get("catebench.key") == run.record["key"]
            and tags.get("note", "") == run.note[:5000]
        )
        if is_same and old.info.status == _STATUS[run.status] and found is None:
            found = old.info.run_id
        else:
            if old.info.status == "RUNNING":
                client.set_terminated(old.info.run_id, "KILLED")
            client.delete_run(old.info.run_id)
    return found


def _log_run(client: Any, experiment: str, run: StoredRun) -> str:
    from mlflow.entities import Metric, Param

    record = run.record
    tags = {
        "catebench.identity": record["identity"],
        "catebench.key": record["key"],
        "status": run.status,
        "note": run.note[:5000],
        "outcomes": "synthetic" if record["synthetic"] else "real",
        "data_hash": record["data_hash"],
        "folder": run.folder.name,
        **{f"version.{name}": version for name, version in record["versions"].items()},
    }
    run_id = client.create_run(experiment, tags=tags, run_name=run.title[:250]).info.run_id

    given = {_key(key): str(v)[:6000] for key, v in record["parameters"].items() if v is not None}
    values = [(name, value, 0) for name, value in run.metrics.items()]
    if "replications" in record["tables"]:
        table = run.table("replications").set_index("replication")
        for name in table.columns.intersection(_PER_REPLICATION):
            values += [(f"replication/{name}", value, step) for step, value in table[name].items()]
    now = int(time.time() * 1000)
    metrics = [Metric(_key(name), float(value), now, int(step)) for name, value, step in values]
    client.log_batch(run_id, metrics, [Param(key, value) for key, value in given.items()])
    for path in run.shareable_files():
        client.log_artifact(run_id, str(path))
    client.set_terminated(run_id, _STATUS[run.status])
    return str(run_id)


def _tags(values: dict[str, Any]) -> list[Any]:
    from mlflow.entities import RunTag

    return [RunTag(key, str(value)) for key, value in values.items()]


def _key(name: str) -> str:
    """One key with any other character would lose its whole batch."""
    return re.sub(r"[^\w ./-]|\.\.+|//+|^[./]|[./]$", "_", name)[:250]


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
