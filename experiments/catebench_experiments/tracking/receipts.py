"""Remember what the local MLflow store was last given, so that a rerun need not wait for MLflow."""

from importlib.metadata import version
from pathlib import Path

from catebench.core.fingerprint import fingerprint
from catebench.core.sources import file_digest
from catebench.library.saving import Published
from catebench.results.own_files import private_folder
from catebench_experiments.tracking import mlflow_store


def is_logged(published: Published) -> bool:
    """Whether neither the results nor the store have changed since. A server's state is unknown."""
    if mlflow_store.named_uri() or not _path(published).exists():
        return False
    return _path(published).read_bytes() == _state(published)


def mark_logged(published: Published) -> None:
    if not mlflow_store.named_uri():
        _path(published).write_bytes(_state(published))


def _path(published: Published) -> Path:
    return private_folder(published.sweep.out) / "logged"


def _state(published: Published) -> bytes:
    database = mlflow_store.local_database()
    files = [database, Path(f"{database}-wal"), mlflow_store.earlier_database()]
    store = [(str(path), file_digest(path)) for path in files]
    runs = published.sweep.content_hash, published.latest, published.outdated, published.others
    exhibits = [*map(file_digest, published.exhibits)]
    return fingerprint(version("mlflow"), store, runs, exhibits).encode()
