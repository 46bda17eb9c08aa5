"""Reruns, launchers and faults."""

import errno
import os
import signal
import time

import numpy as np
import pandas as pd
import psutil
import pytest

from helpers import (
    FAST,
    SMALL,
    TWO,
    mlflow_runs,
    run,
    spawn,
    start,
    statuses,
    stored_metrics,
    sweep,
    wait_for,
)


@pytest.mark.slow
def test_a_rerun_does_only_what_is_missing(folder, fits):
    def counts(*arguments):
        fits.clear()
        assert sweep(*TWO, *arguments) == 0
        return fits.count("estimator"), fits.count("nuisance")

    # Four nuisances for each draw and for the validation sample, whatever the estimators.
    assert counts("replications=2") == (4, 12)
    assert counts("replications=2") == (0, 0)
    assert counts("replications=3") == (2, 4)
    assert counts("replications=3", "estimator=causal_forest,constant,tree") == (3, 0)
    assert statuses() == ["FINISHED"] * 3
    assert counts("replications=3", "estimator=causal_forest,constant,tree", "out=fresh") == (9, 16)
    assert stored_metrics("out") == stored_metrics("fresh")
    assert counts("replications=3", "estimator.n_trees=52") == (3, 0)


@pytest.mark.slow
def test_launchers_and_shards_give_identical_results(folder):
    common = ["-m", *TWO, *FAST, "replications=2", "analyses=[ks]", "bootstrap=4"]
    assert run(*common, "hydra/launcher=basic") == 0
    others = {"joblib": ["hydra.launcher.n_jobs=2", "shards=2"], "submitit_local": []}
    for launcher, options in others.items():
        result = spawn(*common, f"hydra/launcher={launcher}", *options, f"out={launcher}")
        assert result.returncode == 0, result.stderr
        assert stored_metrics(launcher) == stored_metrics("out")


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
def test_four_sweeps_at_once_lose_no_run(folder):
    processes = [
        start("replications=2", "hydra.launcher.n_jobs=1", f"seed={seed}") for seed in (0, 0, 1, 2)
    ]
    errors = [process.communicate()[1] for process in processes]
    assert [process.returncode for process in processes] == [0] * 4, errors
    assert len(stored_metrics("out")) == 6 and statuses() == ["FINISHED"] * 6


@pytest.mark.slow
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


@pytest.mark.slow
def test_a_full_disk_is_a_message_and_the_rerun_completes(folder, monkeypatch, capsys):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(np, "savez", full)
        assert sweep(*TWO, "replications=2") == 1
    assert "No space left on device" in capsys.readouterr().err
    assert sweep(*TWO, "replications=2") == 0


@pytest.mark.slow
def test_a_folder_accumulates_and_fewer_replications_replace_nothing(folder, fits):
    assert sweep(*SMALL, "estimator=zero", "replications=3") == 0
    assert sweep(*SMALL, "estimator=constant", "replications=3") == 0
    board = pd.read_csv("out/leaderboard.csv")
    assert dict(zip(board["estimator"], board["rank"], strict=True)) == {"constant": 1, "zero": 2}
    ranks = {r.data.params["estimator"]: r.data.tags["rank"] for r in mlflow_runs()[1]}
    assert ranks == {"constant": "1", "zero": "2"}

    fits.clear()
    assert sweep(*SMALL, "estimator=constant", "replications=2") == 0 and not fits
    assert sorted(run["replications"] for run in stored_metrics("out").values()) == [2, 3, 3]
    assert len({logged.info.run_name for logged in mlflow_runs()[1]}) == 3
    assert sweep(*SMALL, "estimator=constant", "replications=2", "force=true") == 0
    assert fits.count("estimator") == 2 and statuses() == ["FINISHED"] * 3
