"""Show a sweep in MLflow while it runs.

This is only an early copy. Whatever it misses, `log_sweep` adds from the stored results.
"""

import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from catebench.results.stored import load_run
from catebench_experiments.tracking import mlflow_store, runs
from catebench_experiments.tracking.events import Event, Events

SECONDS_BETWEEN_LOOKS = 0.3
_running: dict[str, tuple[Any, str, list[Event]]] = {}  # by folder: client, id and replications


def follow_jobs(events: Events, out: Path, name: str) -> None:
    """Until the event `done`. A run that has not ended by then was killed."""
    client, positions = mlflow_store.open_client(), dict[str, int]()
    with mlflow_store.writing():
        experiment = mlflow_store.open_experiment(client, name)
    while True:
        is_last = (events.folder / "done").exists() or not events.folder.exists()
        for folder, found in events.since(positions):
            _copy(client, experiment, out, folder, found)
        if is_last:
            return abandon()
        time.sleep(SECONDS_BETWEEN_LOOKS)


def abandon() -> None:
    while _running:
        with suppress(Exception):
            client, run_id, _ = _running.popitem()[1]
            client.set_terminated(run_id, "KILLED")


def _copy(client: Any, experiment: str, out: Path, folder: str, events: list[Event]) -> None:
    for event in events:
        if event["kind"] == "start" and folder not in _running:  # A requeued job starts again.
            created = runs.start(client, experiment, folder, event["title"], event["record"])
            _running[folder] = client, created.info.run_id, []
    if folder in _running:
        _, run_id, replications = _running[folder]
        known = {one["number"]: one for one in replications}
        every = {one["number"]: one for one in events if one["kind"] == "replication"}
        replications += [one for number, one in every.items() if number not in known]
        runs.log_replications(client, run_id, replications, len(known))
        has_ended = any(event["kind"] == "end" for event in events)
        if has_ended and (run := load_run(out, {"folder": folder})):
            runs.finish(client, run_id, run)
            del _running[folder]
