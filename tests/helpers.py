"""Synthetic data, and short ways to fit and to run the command."""

import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

import catebench
from catebench.core.registry import defaults, registry
from catebench.evaluation.cell import Cell
from catebench.fitting.forest_learner import ForestLearner
from catebench_experiments.cli import main
from catebench_experiments.tracking import background

ESTIMATORS = [
    name
    for name, entry in registry().entries["estimator"].items()
    if entry.plugin == "builtin" and name != "bcf"
]
ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "catebench_experiments"]
FAST = ["nuisance=forest", "nuisance.n_trees=50"]
SMALL = ["design=nie_wager_a", "design.n=200", "design.n_validation=100", "out=out"]
SMALL += ["analyses=[]", "measures=[pehe]"]
TWO = [*SMALL, "estimator=causal_forest,constant", "estimator.n_trees=50"]


def trial(n=600, seed=0, share=0.5, noise=1.0):
    """The effect is 1 or 3, by the sign of `a`."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.standard_normal((n, 3)), columns=["a", "b", "c"])
    frame["d"] = (rng.random(n) < share).astype(int)
    frame["tau"] = 2 + np.sign(frame["a"])
    frame["y"] = frame["b"] + frame["d"] * frame["tau"] + noise * rng.standard_normal(n)
    return frame


def panel(people=150, periods=6, seed=0):
    """No effect, and noise that lasts over a person's rows."""
    frame = trial(people, seed).loc[np.repeat(np.arange(people), periods)].reset_index(names="id")
    rng = np.random.default_rng(seed + 1000)
    lasting = rng.standard_normal(people)[frame["id"]]
    return frame.assign(tau=0.0, y=frame["b"] + lasting + 0.3 * rng.standard_normal(len(frame)))


def sample_of(frame, covariates=("a", "b", "c"), **options):
    options.setdefault("nuisance", ForestLearner(100))
    return catebench.Sample.from_frame(frame, "y", "d", list(covariates), **options)


def small(name, **parameters):
    """A built-in estimator with few trees."""
    if "n_trees" in defaults(registry().load("estimator", name)):
        parameters.setdefault("n_trees", 60)
    return catebench.estimator(name, **parameters)


def analyse(study, analyses, estimator="causal_forest", design="observed", **options):
    options.setdefault("learner", ForestLearner(100))
    built = [registry().build("analysis", a) if isinstance(a, str) else a for a in analyses]
    design = registry().build("design", design) if isinstance(design, str) else design
    estimator = small(estimator) if isinstance(estimator, str) else estimator
    result = Cell(study, design, estimator, analyses=built, **options).run()
    assert result.status == "finished", result.traceback or result.reason
    return result


def study_of(frame, **fields):
    return catebench.Study(frame, "y", "d", fields.pop("covariates", ["a", "b", "c"]), **fields)


class ThreadLogger(background.Logger):
    """It spares each sweep in this process the seconds of loading MLflow in another."""

    def __enter__(self):
        self._pool, self._processes = ThreadPoolExecutor(1), ()
        return self


def run(*arguments):
    """The command's exit code, from a run in this process."""
    try:
        with mock.patch.object(background, "Logger", ThreadLogger):
            main.main([*map(str, arguments)])
    except SystemExit as stop:
        return stop.code


def sweep(*arguments):
    return run("--multirun", "hydra/launcher=basic", *FAST, *arguments)


def spawn(*arguments, **environment):
    """A run in a process of its own."""
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def from_file(path, covariates="[a,b,c]"):
    roles = ["data.outcome=y", "data.treatment=d", f"data.covariates={covariates}"]
    return ["data=file", f"data.path='{path}'", *roles]


def stored_metrics(out):
    """By run, without the times."""
    found = {
        path.parent.name: json.loads(path.read_text()) for path in Path(out).glob("*/metrics.json")
    }
    return {
        run: {k: v for k, v in values.items() if k != "fit_seconds"}
        for run, values in found.items()
    }


def mlflow_runs(uri=None):
    from mlflow import MlflowClient

    from catebench_experiments.tracking.mlflow_store import sqlite_uri

    client = MlflowClient(uri or sqlite_uri(Path.cwd() / "mlflow.db"))
    return client, client.search_runs(
        [found.experiment_id for found in client.search_experiments()]
    )


def install_plugin(folder, name, source):
    """Lay out a one-module plugin as pip would, and return the environment that finds it."""
    record = folder / "site" / f"{name}-1.0.dist-info"
    record.mkdir(parents=True, exist_ok=True)
    (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    (record / "entry_points.txt").write_text(f"[catebench]\n{name} = {name}\n")
    (record.parent / f"{name}.py").write_text(source)
    return {"PYTHONPATH": str(record.parent), "PYTHONDONTWRITEBYTECODE": "1"}


def statuses(uri=None):
    return [logged.info.status for logged in mlflow_runs(uri)[1]]


def start(*arguments):
    command = [*COMMAND, "-m", *TWO, *FAST, "hydra.launcher.n_jobs=2", *arguments]
    return subprocess.Popen(
        command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True
    )


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def quickly(frame, analyses=(), **options):
    """`catebench.analyse` of a frame like `trial`'s, with small forests."""
    roles = {"outcome": "y", "treatment": "d", "covariates": ["a", "b", "c"]}
    usual = {"estimator": small("causal_forest"), "nuisance": ForestLearner(100), "progress": False}
    return catebench.analyse(frame, analyses=analyses, **roles | usual | options)
