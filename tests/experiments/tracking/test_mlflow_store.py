"""The local store."""

import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from catebench_experiments.tracking import mlflow_store
from helpers import (
    FAST,
    SMALL,
    TWO,
    free_port,
    mlflow_runs,
    run,
    spawn,
    start,
    statuses,
    sweep,
    wait_for,
)


@pytest.mark.slow
def test_a_kill_while_the_database_is_created(folder):
    process = start("replications=2")
    wait_for(lambda: list(folder.glob("mlruns/**/mlflow.db")))
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    assert sweep(*TWO, "replications=2") == 0
    assert statuses() == ["FINISHED"] * 2


@pytest.mark.slow
def test_a_moved_folder_keeps_its_artifacts(folder, monkeypatch):
    (folder / "old %20 é").mkdir()
    monkeypatch.chdir(folder / "old %20 é")
    # In a process of its own, because MLflow remembers where a run's artifacts were.
    assert spawn(*SMALL, *FAST, "estimator=constant", "replications=2").returncode == 0
    monkeypatch.chdir((folder / "old %20 é").rename(folder / "new"))
    assert sweep(*SMALL, "estimator=constant,zero", "replications=2") == 0
    client, runs = mlflow_runs()
    assert len(runs) == 2 and all(client.list_artifacts(logged.info.run_id) for logged in runs)
    assert [path.name for path in folder.iterdir()] == ["new"]


def revision(database):
    with closing(sqlite3.connect(database)) as connection:
        return connection.execute("SELECT version_num FROM alembic_version").fetchone()[0]


@pytest.mark.slow
def test_the_store_of_an_older_mlflow_is_migrated_and_a_newer_ones_is_left(folder, capsys):
    mlflow_store.silence_mlflow()
    from alembic import command
    from mlflow.store.db import utils
    from mlflow.store.tracking.dbmodels.initial_models import Base

    database = folder / "mlflow.db"
    uri = mlflow_store.sqlite_uri(database)
    engine, config = utils.create_sqlalchemy_engine(uri), utils._get_alembic_config(uri)
    Base.metadata.create_all(engine)
    with engine.begin() as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, "+30")
        row = "(7, 'earlier', 'file:///x', 'active')"
        columns = "(experiment_id, name, artifact_location, lifecycle_stage)"
        connection.exec_driver_sql(f"INSERT INTO experiments {columns} VALUES {row}")
    engine.dispose()
    old = revision(database)

    assert mlflow_store.open_client().get_experiment("7").name == "earlier"
    assert revision(database) != old == revision(folder / "mlruns" / f"mlflow-{old}.db")

    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = 'future'")
    assert run("ui", "--port", free_port()) == 2 and "newer MLflow" in capsys.readouterr().err
    assert revision(database) == "future"


@pytest.mark.slow
def test_the_store_of_version_0_2_joins_the_one_that_mlflow_opens(folder):
    """The user has runs of their own there, under the same experiment number."""
    assert sweep(*SMALL, "estimator=zero", "replications=2", "name=earlier") == 0
    (before,) = mlflow_runs()[1]
    (folder / "mlflow.db").rename("mlruns/mlflow.db")
    own = "import mlflow; mlflow.set_experiment('mine'); mlflow.log_metric('loss', 7)"
    subprocess.run([sys.executable, "-c", own], check=True)

    client = mlflow_store.open_client()
    after = client.get_run(before.info.run_id)
    assert after.data.to_dictionary() == before.data.to_dictionary()
    assert client.get_experiment(after.info.experiment_id).name == "earlier"
    assert len(client.get_metric_history(after.info.run_id, "replication/cate_mse")) == 2
    assert "accuracy.csv" in {file.path for file in client.list_artifacts(after.info.run_id)}
    assert [path.name for path in folder.glob("mlruns/*.db")] == ["mlflow-0.2.db"]
    plain = "import mlflow; print(len(mlflow.search_runs(search_all_experiments=True)))"
    assert subprocess.check_output([sys.executable, "-c", plain], text=True).split()[-1] == "2"
