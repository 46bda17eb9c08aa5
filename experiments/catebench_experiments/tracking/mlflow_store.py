"""Open the MLflow store: the local SQLite one, or the server that the user named."""

import logging
import os
import shutil
import sqlite3
import tempfile
from contextlib import AbstractContextManager, closing, nullcontext
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from filelock import FileLock

from catebench.core.errors import InputError
from catebench.core.progress import say
from catebench_experiments.tracking.merging import merge

VIEW = "leaderboard"
EXPERIMENT_TAGS = {"mlflow.experimentKind": "custom_model_development"}


def named_uri() -> str | None:
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def local_folder() -> Path:
    return Path.cwd() / "mlruns"


def local_database() -> Path:
    """Where `mlflow ui` and `mlflow.search_runs` look by default."""
    return Path.cwd() / "mlflow.db"


def earlier_database() -> Path:
    """Where catebench 0.2 kept it."""
    return local_folder() / "mlflow.db"


def sqlite_uri(database: Path) -> str:
    return "sqlite:///" + quote(database.as_posix(), safe="/:")


def describe() -> str:
    """The store's address without its password or token."""
    if (uri := named_uri()) is None:
        return "mlflow.db"
    parts = urlsplit(uri)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}" if parts.netloc else parts.path


def silence_mlflow() -> None:
    """Call before importing MLflow, which would otherwise send telemetry."""
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    os.environ["MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT"] = "true"
    os.environ["MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR"] = "false"
    os.environ["MLFLOW_DISABLE_AGENT_HINT"] = "1"
    os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "ERROR")
    # MLflow's own retries would wait for minutes on a server that is down.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "15")
    logging.getLogger("urllib3").setLevel(logging.ERROR)


def open_client() -> Any:
    silence_mlflow()
    from mlflow import MlflowClient

    if uri := named_uri():
        return MlflowClient(uri)
    database = local_database()
    with writing():
        if not database.exists():
            _create(database)
        _upgrade(database)
        if earlier_database().exists():
            _take_over(earlier_database(), database)
        _follow_move(database)
        return MlflowClient(sqlite_uri(database))


def writing() -> AbstractContextManager[Any]:
    """Several commands at once must not all create the local database, or one experiment."""
    if named_uri():
        return nullcontext()
    local_folder().mkdir(exist_ok=True)
    return FileLock(local_folder() / ".lock", is_singleton=True)


def open_experiment(client: Any, name: str) -> str:
    experiment = client.get_experiment_by_name(name)
    if experiment is None:
        location = None if named_uri() else _artifact_root()
        return str(client.create_experiment(name, location, EXPERIMENT_TAGS))
    if experiment.lifecycle_stage == "deleted":  # Its name stays taken.
        client.restore_experiment(experiment.experiment_id)
    return str(experiment.experiment_id)


def _artifact_root() -> str:
    return (local_folder() / "artifacts").as_uri()


def _create(database: Path) -> None:
    """A database whose creation was interrupted never opens again, so it is built aside."""
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    with tempfile.TemporaryDirectory(dir=local_folder(), prefix=".new") as aside:
        new = Path(aside) / database.name
        SqlAlchemyStore(sqlite_uri(new), _artifact_root()).engine.dispose()
        shutil.move(new, database)


def _upgrade(database: Path) -> None:
    """A newer MLflow refuses an older one's database until it has been migrated.

    A migration that is interrupted leaves a broken database, so a copy is migrated aside.
    """
    from alembic.script import ScriptDirectory
    from mlflow.store.db import utils

    scripts = ScriptDirectory.from_config(utils._get_alembic_config(sqlite_uri(database)))
    with closing(sqlite3.connect(database, timeout=60)) as connection:
        (revision,) = connection.execute("SELECT version_num FROM alembic_version").fetchone()
        if revision in scripts.get_heads():
            return
        if revision not in {script.revision for script in scripts.walk_revisions()}:
            raise InputError("a newer MLflow wrote it: upgrade MLflow, or move it away")
        backup = _free_name(revision)
        say(f"Migrating mlflow.db for this MLflow. The old one is kept as mlruns/{backup.name}.")
        with tempfile.TemporaryDirectory(dir=local_folder(), prefix=".new") as aside:
            old, new = Path(aside) / "old.db", Path(aside) / "new.db"
            with closing(sqlite3.connect(old)) as copy:
                connection.backup(copy)
            shutil.copy(old, new)
            engine = utils.create_sqlalchemy_engine(sqlite_uri(new))
            utils._upgrade_db(engine)
            engine.dispose()
            old.replace(backup)
            # SQLite writes this in one transaction, and other connections see the change.
            with closing(sqlite3.connect(new)) as migrated:
                migrated.backup(connection)


def _take_over(earlier: Path, database: Path) -> None:
    """If this is interrupted, it is done again, and adds nothing twice."""
    _upgrade(earlier)
    merge(earlier, database)
    kept = earlier.rename(_free_name("0.2"))
    say(f"The runs of mlruns/mlflow.db are now in mlflow.db. The old file is mlruns/{kept.name}.")


def _free_name(word: str) -> Path:
    names = (f"mlflow-{word}{f'-{number}' * (number > 1)}.db" for number in count(1))
    return next(path for name in names if not (path := local_folder() / name).exists())


def _follow_move(database: Path) -> None:
    """MLflow stores absolute artifact paths; point them here after the folder has moved."""
    root, marker = _artifact_root(), "/mlruns/artifacts"
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        locations = connection.execute("SELECT artifact_location FROM experiments").fetchall()
        roots = {text.rpartition(marker)[0] + marker for (text,) in locations if marker in text}
        for old in roots - {root}:
            for table, column in [("experiments", "artifact_location"), ("runs", "artifact_uri")]:
                update = f"UPDATE {table} SET {column} = replace({column}, ?, ?)"
                connection.execute(update, (old, root))
