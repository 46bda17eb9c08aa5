"""The local store."""

import os
import signal
import sqlite3
from contextlib import closing

import pytest

from catebench_experiments.tracking import mlflow_store
from helpers import (
    SMALL,
    TWO,
    free_port,
    mlflow_runs,
    run,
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
    assert sweep(*SMALL, "estimator=constant", "replications=2") == 0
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

    (folder / "mlruns").mkdir()
    database = folder / "mlruns" / "mlflow.db"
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
    assert revision(database) != old == revision(database.with_name(f"mlflow-{old}.db"))

    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = 'future'")
    assert run("ui", "--port", free_port()) == 2 and "newer MLflow" in capsys.readouterr().err
    assert revision(database) == "future"
