"""One cell as an MLflow run: its start, its replications and its end."""

import json
import math
import re
import shutil
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from statistics import fmean
from typing import Any

from catebench.core.fingerprint import fingerprint
from catebench.display.run_files import config_text
from catebench.inference.estimands import identified
from catebench.results.own_files import Record
from catebench.results.stored import StoredRun
from catebench_experiments.tracking.events import Event

STATUS = {"finished": "FINISHED", "skipped": "KILLED", "failed": "FAILED"}
_PER_REPLICATION = ("cate_mse", "pehe", "score_mse", "ate", "fit_seconds")


def headline(metrics: Mapping[str, float], is_monte_carlo: bool) -> list[str]:
    """The few metrics to look at first, the criterion leading."""
    names = ["cate_mse", "pehe"] if "cate_mse" in metrics else ["score_mse_diff"]
    if not is_monte_carlo and "ate_unsupported" in metrics:  # `ate` may be an extrapolation.
        names += [identified(metrics), "heterogeneity_p"]
    return [name for name in [*names, "fit_seconds"] if name in metrics]


def start(client: Any, experiment: str, folder: str, title: str, record: Record) -> Any:
    from mlflow.entities import Param

    tags = {
        "catebench.counts": json.dumps(record["counts"]),
        "data_hash": record["data_hash"],
        "folder": folder,
        **{key(f"version.{name}"): version for name, version in record["versions"].items()},
    }
    if commit := record.get("commit"):
        tags["mlflow.source.git.commit"] = commit.removesuffix("-dirty")
        tags["mlflow.source.git.dirty"] = str(commit.endswith("-dirty")).lower()
    created = client.create_run(experiment, _time(record.get("started")), tags, title[:250])
    given = {key(name): str(v)[:6000] for name, v in record["parameters"].items() if v is not None}
    client.log_batch(created.info.run_id, params=[Param(*entry) for entry in given.items()])
    return created


def log_replications(client: Any, run_id: str, replications: list[Event], known: int = 0) -> None:
    """Each has its `number`, its `values` and its `time`. The first `known` are logged already.

    MLflow's comparison page charts the metric that came first, so the mean so far leads.
    """
    from mlflow.entities import Metric

    if not replications[known:]:
        return
    name, last = headline(replications[0]["values"], True)[0], replications[-1]
    mean = fmean(one["values"].get(name, math.nan) for one in replications)
    metrics = [Metric(f"headline/{name}", mean, _time(last["time"]), len(replications))]
    metrics += [
        Metric(f"replication/{name}", float(value), _time(one["time"]), int(one["number"]))
        for one in replications[known:]
        for name in _PER_REPLICATION
        if math.isfinite(value := one["values"].get(name, math.nan))
    ]
    client.log_batch(run_id, metrics)


def stored_replications(run: StoredRun) -> list[dict[str, Any]]:
    if "replications" not in run.record["tables"] or not run.file("replications.csv"):
        return []
    rows, ended = run.table("replications").to_dict("records"), run.record.get("ended")
    return [{"number": row["replication"], "values": row, "time": ended} for row in rows]


def finish(client: Any, run_id: str, run: StoredRun) -> None:
    from mlflow.entities import Metric, RunTag

    ended = _time(run.record.get("ended"))
    leading = headline(run.metrics, run.record["is_monte_carlo"])
    step = int(run.metrics.get("replications", 0))
    metrics = [
        Metric(f"headline/{name}", float(run.metrics[name]), ended, step) for name in leading
    ]
    metrics += [Metric(key(name), float(value), ended, 0) for name, value in run.metrics.items()]
    tags = {
        "catebench.key": result_key(run),
        "status": run.status,
        "note": run.note[:5000],
        "outcomes": "synthetic" if run.record["synthetic"] else "real",
    }
    client.log_batch(run_id, metrics, tags=[RunTag(*entry) for entry in tags.items()])
    with tempfile.TemporaryDirectory() as folder:
        for path in run.shareable_files():
            # Among bare file names, nothing else would say that this is the KS test's.
            shutil.copy(path, Path(folder, "ks_" * (path.stem == "distributions") + path.name))
        Path(folder, "config.yaml").write_text(config_text(run.record["experiment"]), "utf-8")
        client.log_artifacts(run_id, folder)
    client.set_terminated(run_id, STATUS[run.status], ended)


def result_key(run: StoredRun) -> str:
    record = run.record
    if record["format_version"] == 1:
        return str(record["key"])
    return fingerprint(record["key"], run.metrics, run.note)


def key(name: str) -> str:
    """One key with any other character would lose its whole batch."""
    return re.sub(r"[^\w ./-]|\.\.+|//+|^[./]|[./]$", "_", name)[:250]


def _time(seconds: float | None) -> int:
    return int(1000 * (seconds or time.time()))
