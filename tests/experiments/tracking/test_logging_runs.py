"""What reaches MLflow."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from catebench.library import saving
from helpers import (
    COMMAND,
    TWO,
    free_port,
    from_file,
    is_listening,
    mlflow_runs,
    start,
    statuses,
    stored_metrics,
    sweep,
    trial,
    wait_for,
)


@pytest.mark.slow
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
        wait_for(lambda: is_listening(port))

    def kill():
        os.killpg(servers[-1].pid, signal.SIGKILL)
        servers.pop().wait()
        wait_for(lambda: not is_listening(port))

    servers, save = [], saving.publish
    try:
        serve()
        with monkeypatch.context() as patch:
            patch.setattr(saving, "publish", lambda *given: (kill(), save(*given))[1])
            assert sweep("estimator=constant", "out=out") == 2
        assert "results are safe" in capsys.readouterr().err and len(stored_metrics("out")) == 1
        serve()
        assert sweep("estimator=constant", "out=out") == 0
        assert "0 to run" in capsys.readouterr().err and statuses(uri) == ["FINISHED"]
        sent = {path.name for path in folder.glob("mlartifacts/**/*.*")}
        assert "effects.png" in sent and not sent & {"cate.csv", "losses.npy"}
        assert not (folder / "mlflow.db").exists()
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


@pytest.mark.slow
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
        "TREES": "47",
    }
    (folder / "hunter2").mkdir()
    trial(100).to_csv("hunter2/hunter2.csv", index=False)
    arguments = [
        "-m",
        "estimator=constant,zero",
        "analyses=effects",
        "data.title='\\${oc.env:TOKEN}'",
        "nuisance.n_trees='${oc.decode:${oc.env:TREES}}'",
        *from_file("${oc.env:TOKEN}/${oc.env:TOKEN}.csv"),
    ]
    result = subprocess.run([*COMMAND, *arguments], env=bare, capture_output=True)
    assert result.returncode == 0, result.stderr
    assert (folder / "attempts").read_text() == ""
    written = [path.read_bytes() for path in folder.rglob("*") if path.is_file()]
    assert not any(b"hunter2" in content for content in [*written, result.stdout, result.stderr])
    assert {run.data.params["nuisance.n_trees"] for run in mlflow_runs()[1]} == {"${oc.env:TREES}"}


@pytest.mark.slow
def test_no_path_is_shared_and_runs_on_changed_data_are_retired(tmp_path, monkeypatch):
    path = tmp_path / "A Private Name" / "study.csv"
    for place in (path.parent, tmp_path / "work"):
        place.mkdir()
    monkeypatch.chdir(tmp_path / "work")
    trial(100).to_csv(path, index=False)
    assert sweep(*from_file(path), "estimator=zero,constant", "analyses=[]") == 0
    trial(100, seed=1).to_csv(path, index=False)
    assert sweep(*from_file(path), "estimator=constant", "analyses=[]") == 0

    (logged,) = mlflow_runs()[1]
    assert logged.data.params["data.path"] == "study.csv" and logged.data.tags["rank"] == "1"
    files = [*Path("mlruns").rglob("config.yaml"), *Path("results/study").glob("*.*[lvn]")]
    shared = [str(logged.data), logged.info.run_name, *(file.read_text() for file in files)]
    assert len(files) == 6 and not any("Private" in text for text in shared)
    # The folder's own copy must still find the file.
    assert all(path.name in own.read_text() for own in Path("results").glob("*/*/config.yaml"))


@pytest.mark.slow
def test_runs_are_live_and_carry_the_users_commit(folder):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init", "-q"], ["commit", "-q", "--allow-empty", "-m", "empty"]):
        subprocess.run([*git, *words], check=True)
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()
    process = start("replications=5000")
    try:
        wait_for((folder / "mlflow.db").exists)
        wait_for(lambda: any("replication/pehe" in r.data.metrics for r in mlflow_runs()[1]))
        assert set(statuses()) == {"RUNNING"}
    finally:
        os.killpg(process.pid, signal.SIGINT)
        process.communicate()
    assert set(statuses()) == {"KILLED"}

    assert sweep(*TWO, "replications=2") == 0 and statuses() == ["FINISHED"] * 2
    for logged in mlflow_runs()[1]:
        record = json.loads(Path("out", logged.data.tags["folder"], "run.json").read_text())
        seconds = (logged.info.end_time - logged.info.start_time) / 1000
        assert seconds == pytest.approx(record["ended"] - record["started"], abs=0.5)
        assert logged.data.tags["mlflow.source.git.commit"] == commit
