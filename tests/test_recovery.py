"""Reruns, faults, launchers and servers."""

import errno
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from catebench.data.sample import Nuisances
from catebench.fitting.fit import Fit
from catebench.results import stored
from helpers import (
    COMMAND,
    FAST,
    from_file,
    install_plugin,
    mlflow_runs,
    run,
    spawn,
    stored_metrics,
    sweep,
    trial,
)

SMALL = ["design=nie_wager_a", "design.n=200", "design.n_validation=100", "analyses=[]", "out=out"]
TWO = [*SMALL, "estimator=causal_forest,constant", "estimator.n_trees=50"]


@pytest.fixture
def fits(monkeypatch):
    """The estimators' and the nuisances' fits in this process."""
    calls = []

    def count(owner, method):
        original = getattr(owner, method)
        monkeypatch.setattr(owner, method, lambda *a: calls.append(owner.__name__) or original(*a))

    count(Fit, "_predict")
    count(Nuisances, "_fit")
    return calls


def statuses(uri=None):
    return [logged.info.status for logged in mlflow_runs(uri)[1]]


def test_a_rerun_does_only_what_is_missing(folder, fits):
    def counts(*arguments):
        fits.clear()
        assert sweep(*TWO, *arguments) == 0
        return fits.count("Fit"), fits.count("Nuisances")

    # Four nuisances for each draw and for the validation sample, whatever the estimators.
    assert counts("replications=2") == (4, 12)
    assert counts("replications=2") == (0, 0)
    assert counts("replications=3") == (2, 4)
    assert counts("replications=3", "estimator=causal_forest,constant,tree") == (3, 0)
    assert statuses() == ["FINISHED"] * 3
    assert counts("replications=3", "estimator=causal_forest,constant,tree", "out=fresh") == (9, 16)
    assert stored_metrics("out") == stored_metrics("fresh")
    assert counts("replications=3", "estimator.n_trees=52") == (3, 0)


def test_changed_data_or_code_are_never_answered_from_the_cache(folder):
    source = (
        "import catebench, numpy as np, level\n"
        "class Flat(catebench.CateEstimator):\n"
        "    def fit(self, sample): pass\n"
        "    def predict(self, x): return np.full(len(x), level.VALUE)\n"
        "catebench_estimators = catebench.hookimpl(lambda: {'flat': Flat})"
    )
    path = install_plugin(folder, "flat", source)

    def metrics(frame, value):
        frame.to_csv("study.csv", index=False)
        (folder / "site" / "level.py").write_text(f"VALUE = {value}")
        assert (
            spawn(
                *from_file("study.csv"), "estimator=flat", "analyses=effects", *FAST, **path
            ).returncode
            == 0
        )
        return next(iter(stored_metrics("results/study").values()))

    frame = trial(100)
    first, second = metrics(frame, 1), metrics(frame, 2)
    assert (first["cate_mean"], second["cate_mean"]) == (1, 2)
    assert metrics(frame.assign(y=2 * frame["y"]), 2)["ate"] == pytest.approx(2 * first["ate"])


def test_launchers_and_shards_give_identical_results(folder):
    common = ["-m", *TWO, *FAST, "replications=2", "analyses=[ks]", "bootstrap=4"]
    assert run(*common, "hydra/launcher=basic") == 0
    others = {"joblib": ["hydra.launcher.n_jobs=2", "shards=2"], "submitit_local": []}
    for launcher, options in others.items():
        result = spawn(*common, f"hydra/launcher={launcher}", *options, f"out={launcher}")
        assert result.returncode == 0, result.stderr
        assert stored_metrics(launcher) == stored_metrics("out")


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


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_sweep_leaves_no_process_and_resumes(folder, stop):
    process = start("replications=400")
    wait_for(lambda: len(list(folder.glob("out/.catebench/cache/*.npz"))) > 12)
    children = psutil.Process(process.pid).children(recursive=True)
    (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
    error = process.communicate(timeout=30)[1].decode()
    assert stop == signal.SIGKILL or ("stopped" in error and "Traceback" not in error)
    wait_for(
        lambda: not any(c.is_running() and c.status() != psutil.STATUS_ZOMBIE for c in children)
    )
    assert sweep(*TWO, "replications=5") == sweep(*TWO, "replications=5", "out=fresh") == 0
    assert stored_metrics("out") == stored_metrics("fresh")


@pytest.mark.parametrize("victim", ["sweep", "logger"])
def test_the_sweep_or_its_logger_dies_at_the_start(folder, victim):
    process = start("replications=2")

    def loggers():
        children = psutil.Process(process.pid).children()
        return [child for child in children if "spawn_main" in " ".join(child.cmdline())]

    wait_for(loggers)
    time.sleep(0.1)
    (process if victim == "sweep" else loggers()[0]).kill()
    process.communicate(timeout=120)  # This waits for every process that shares the pipe.
    assert victim == "sweep" or (process.returncode == 0 and statuses() == ["FINISHED"] * 2)


def test_a_kill_while_the_database_is_created(folder):
    process = start("replications=2")
    wait_for(lambda: list(folder.glob("mlruns/**/mlflow.db")))
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    assert sweep(*TWO, "replications=2") == 0
    assert statuses() == ["FINISHED"] * 2


def test_four_sweeps_at_once_lose_no_run(folder):
    processes = [
        start("replications=2", "hydra.launcher.n_jobs=1", f"seed={seed}") for seed in (0, 0, 1, 2)
    ]
    errors = [process.communicate()[1] for process in processes]
    assert [process.returncode for process in processes] == [0] * 4, errors
    assert len(stored_metrics("out")) == 6 and statuses() == ["FINISHED"] * 6


def test_damage_is_repaired_and_a_users_files_are_kept(folder):
    assert sweep(*TWO, "replications=2") == 0
    expected = stored_metrics("out")
    for index, entry in enumerate(folder.glob("out/.catebench/cache/*.npz")):
        content = bytearray(entry.read_bytes())
        content[250] ^= 0xFF
        entry.write_bytes([content, content[:100], b""][index % 3])
    for path in folder.glob("out/*/metrics.json"):
        path.write_text("{")
        path.with_name("notes.txt").write_text("mine")
    client, (first, _) = mlflow_runs()
    client.update_run(first.info.run_id, status="RUNNING")
    client.delete_experiment(first.info.experiment_id)
    assert sweep(*TWO, "replications=2") == 0
    assert stored_metrics("out") == expected and len(list(folder.glob("out/*/notes.txt"))) == 2
    assert statuses() == ["FINISHED"] * 2


def test_a_moved_folder_keeps_its_artifacts(folder, monkeypatch):
    (folder / "old %20 é").mkdir()
    monkeypatch.chdir(folder / "old %20 é")
    assert sweep(*SMALL, "estimator=constant", "replications=2") == 0
    monkeypatch.chdir((folder / "old %20 é").rename(folder / "new"))
    assert sweep(*SMALL, "estimator=constant,zero", "replications=2") == 0
    client, runs = mlflow_runs()
    assert len(runs) == 2 and all(client.list_artifacts(logged.info.run_id) for logged in runs)
    assert [path.name for path in folder.iterdir()] == ["new"]


def test_a_full_disk_is_a_message_and_the_rerun_completes(folder, monkeypatch, capsys):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(np, "savez", full)
        assert sweep(*TWO, "replications=2") == 1
    assert "No space left on device" in capsys.readouterr().err
    assert sweep(*TWO, "replications=2") == 0


def test_stored_results_of_format_1_open(folder, capsys):
    shutil.copytree(Path(__file__).parent / "data" / "format_1", "out")
    board = stored.load_sweep(Path("out")).board
    assert list(board["estimator"]) == ["constant", "zero"] and run("report", "out") == 0
    assert "constant leads" in Path("out/report.html").read_text()
    record = json.loads(Path("out/sweep.json").read_text())
    Path("out/sweep.json").write_text(json.dumps(record | {"format_version": 99}))
    assert run("report", "out") == 2 and "newer catebench" in capsys.readouterr().err


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def test_a_server_that_is_down_dies_and_returns(folder, monkeypatch, capsys):
    port = free_port()
    uri = f"http://someone:hunter2@127.0.0.1:{port}"
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    assert sweep(*TWO, "replications=2") == 2
    error = capsys.readouterr().err
    assert f"127.0.0.1:{port}" in error and "Nothing was run" in error and "hunter2" not in error

    def serve():
        quiet = {"MLFLOW_MODEL_CATALOG_URI": "", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
        options = f"--port {port} --workers 1 --backend-store-uri sqlite:///server.db"
        command = [
            sys.executable,
            "-m",
            "mlflow",
            "server",
            "--host",
            "127.0.0.1",
            *options.split(),
        ]
        servers.append(subprocess.Popen(command, env=os.environ | quiet, start_new_session=True))
        wait_for(is_up)

    def is_up():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    def kill():
        os.killpg(servers[-1].pid, signal.SIGKILL)
        servers.pop().wait()
        wait_for(lambda: not is_up())

    servers, save = [], stored.save_sweep
    try:
        serve()
        with monkeypatch.context() as patch:
            patch.setattr(stored, "save_sweep", lambda plan: (kill(), save(plan))[1])
            assert sweep("estimator=constant", "out=out") == 2
        assert "results are safe" in capsys.readouterr().err and len(stored_metrics("out")) == 1
        serve()
        assert sweep("estimator=constant", "out=out") == 0
        assert "0 to run" in capsys.readouterr().err and statuses(uri) == ["FINISHED"]
        sent = {path.name for path in folder.glob("mlartifacts/**/*.*")}
        assert "effects.png" in sent and not sent & {"cate.csv", "losses.npy"}
        assert not (folder / "mlruns" / "mlflow.db").exists()
    finally:
        if servers:
            kill()


NO_NETWORK = """
import os, sys

def watch(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        with open(os.environ["ATTEMPTS"], "a") as log:
            print(event, arguments, file=log)
        raise OSError("no network in this test")

sys.addaudithook(watch)
open(os.environ["ATTEMPTS"], "a").close()
"""


def test_a_run_opens_no_connection_and_logs_no_secret(folder):
    (folder / "site").mkdir()
    (folder / "site" / "sitecustomize.py").write_text(NO_NETWORK)
    # MLflow turns its telemetry off by itself where it sees a test or a CI server.
    bare = {
        key: os.environ[key] for key in ("PATH", "HOME", "LD_LIBRARY_PATH") if key in os.environ
    }
    bare |= {
        "PYTHONPATH": str(folder / "site"),
        "ATTEMPTS": str(folder / "attempts"),
        "TOKEN": "hunter2",
    }
    arguments = [
        "-m",
        "estimator=constant,zero",
        "analyses=effects",
        "data.title='${oc.env:TOKEN}'",
    ]
    result = subprocess.run([*COMMAND, *arguments, *FAST], env=bare, capture_output=True)
    assert result.returncode == 0, result.stderr
    assert (folder / "attempts").read_text() == ""
    written = [path.read_bytes() for path in folder.rglob("*") if path.is_file()]
    assert not any(b"hunter2" in content for content in [*written, result.stdout, result.stderr])
