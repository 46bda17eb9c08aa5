"""The cost of the framework around the fits, its scaling, and its recovery from kills.

Usage: python benchmarks/sweeps.py [workers overhead memory scaling million kills]
"""

import json
import os
import resource
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np

import cases
import catebench
from catebench.core.cache import DiskCache
from catebench.core.parallel import threads
from catebench.core.registry import registry
from catebench.data.sample import Nuisances
from catebench.evaluation.cell import Cell
from catebench.fitting.fit import Fit

COMMAND = [sys.executable, "-m", "catebench_experiments", "--multirun"]
ONE_WORKER = "hydra.launcher.n_jobs=1"


def run(folder, *arguments):
    """Wall seconds, and the peak megabytes of the largest process."""
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([*COMMAND, *arguments], cwd=folder, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def results(folder):
    stored = {
        path.parent.name: json.loads(path.read_text())
        for path in Path(folder).glob("out/*/metrics.json")
    }
    return {name: metrics | {"fit_seconds": 0} for name, metrics in stored.items()}


def workers():
    """Every process first loads its libraries, which weighs more in a short sweep."""
    for replications in (10, 60):
        _workers(replications)


def _workers(replications):
    grid = [
        "experiment=monte_carlo",
        "design=nie_wager_a,panel",
        f"replications={replications}",
        "measures=[pehe]",
        "n_jobs=1",
        "out=out",
    ]
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as two:
        seconds = [run(f, *grid, f"hydra.launcher.n_jobs={n}")[0] for f, n in [(one, 1), (two, 2)]]
        print(f"1 worker {seconds[0]:.0f} s; 2 are {seconds[0] / seconds[1]:.2f} times as fast")
        print(f"identical results: {results(one) == results(two)}")
    # Cores that share a cache or a power budget set a limit that no design can pass.
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as two:
        copies = ThreadPoolExecutor().map(lambda f: run(f, *grid, ONE_WORKER)[0], [one, two])
        print(f"two separate commands do {2 * seconds[0] / max(copies):.2f} times the work of one")


def overhead():
    """The time of cells that is spent neither in nuisances nor in estimators."""
    fitting = []

    def timed(method):
        def wrapper(*arguments):
            start, outer = time.perf_counter(), len(fitting)
            value = method(*arguments)
            fitting[outer:] = [time.perf_counter() - start]
            return value

        return wrapper

    Fit._predict, Nuisances._fit = timed(Fit._predict), timed(Nuisances._fit)
    names = ["stacked", "causal_forest", "lightgbm_dml", "random_forest", "tree", "constant"]
    for count in (1, 10):  # The first round loads the libraries.
        fitting.clear()
        with tempfile.TemporaryDirectory() as folder, threads(1):
            design, start = registry().build("design", "nie_wager_b"), time.perf_counter()
            for name in names:
                Cell(
                    None,
                    design,
                    catebench.estimator(name),
                    replications=count,
                    cache=DiskCache(Path(folder)),
                ).run()
            total = time.perf_counter() - start
    print(f"the framework adds {total / sum(fitting) - 1:.1%} to {sum(fitting):.0f} s of fits")


def memory():
    for count in (20, 200):
        with tempfile.TemporaryDirectory() as folder:
            cell = ["design=nie_wager_a", "estimator=tree", "nuisance.n_trees=20", "analyses=[]"]
            print(f"{count} replications: {run(folder, *cell, f'replications={count}')[1]:.0f} MB")


def scaling():
    """Two threads against one."""
    case, seconds = cases.synthetic("wager_athey", 12_000, width=20), []
    for n_jobs, rows in [(1, 100), (1, None), (2, None)]:
        start = time.perf_counter()
        catebench.estimator("causal_forest", n_jobs=n_jobs).fit(cases.sample_of(case[:rows]))
        seconds.append(time.perf_counter() - start)
    print(f"1 thread {seconds[1]:.1f} s; 2 are {seconds[1] / seconds[2]:.2f} times as fast")


def million():
    """1,000,000 rows by 25 columns with 500 trees, standard errors included."""
    case, start = cases.synthetic("wager_athey", 10**6, width=25), time.perf_counter()
    sample = cases.sample_of(case)
    model = catebench.estimator("causal_forest", n_trees=500).fit(sample)
    error, std = model.predict_held_out() - case["tau"], model.predict_held_out_std()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024**2
    print(f"{time.perf_counter() - start:.0f} s and {peak:.2f} GB")
    print(f"MSE {np.mean(error**2):.4f}, mean standard error {std.mean():.3f}")


def kills(count=20):
    """Kill a sweep in a new folder at a random moment, and run it again."""
    from mlflow import MlflowClient

    sweep = ["design=nie_wager_a", "design.n=200", "estimator=tree,constant", "replications=5"]
    sweep += ["nuisance.n_trees=50", "analyses=[]", "out=out", "hydra/launcher=basic"]
    with tempfile.TemporaryDirectory() as folder:
        seconds, expected = run(folder, *sweep)[0], results(folder)
    recovered = 0
    for moment in np.random.default_rng(0).uniform(1, seconds, count):
        with tempfile.TemporaryDirectory() as folder:
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            process = subprocess.Popen(
                [*COMMAND, *sweep], cwd=folder, start_new_session=True, **quiet
            )
            time.sleep(moment)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            run(folder, *sweep)
            logged = MlflowClient(f"sqlite:///{folder}/mlflow.db").search_runs(["1"])
            recovered += (
                results(folder) == expected and [r.info.status for r in logged] == ["FINISHED"] * 2
            )
    print(f"{recovered} of {count} reruns equal the unbroken run, with no extra MLflow run")


if __name__ == "__main__":
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    parts = {part.__name__: part for part in (workers, overhead, memory, scaling, million, kills)}
    for name in sys.argv[1:] or parts:
        parts[name]()
