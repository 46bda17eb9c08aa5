"""Which data a run is about, so that a results folder does not mix studies."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from catebench.core.fingerprint import fingerprint
from catebench.core.paths import located
from catebench.data.study import Study

_PACKED = (".gz", ".bz2", ".xz", ".zip", ".zst")


def source_of(settings: dict[str, Any], study: Study | None = None) -> str | None:
    """The same for all runs on one file or data set, whatever its roles; None without data."""
    if settings.get("data") is None:
        return None
    if settings.get("data.frame") and study:  # A frame has no name, so its units stand for it.
        return fingerprint(study.sample.rows, study.sample.treatment)
    path = settings.get("data.path") or _path_in(settings.get("data.study"))
    return fingerprint(located(str(path)) if path else settings["data"])


def _path_in(study_file: str | None) -> Path | None:
    if study_file is None:
        return None
    file = Path(str(study_file)).expanduser()
    with suppress(OSError, yaml.YAMLError, KeyError, TypeError):
        return file.parent / Path(str(yaml.safe_load(file.read_bytes())["path"])).expanduser()
    return file


def data_name(data: dict[str, Any] | None) -> str:
    """A file's name without its ending, or a data set's. `trial.2023.csv.gz` is `trial.2023`."""
    if data is None:
        return "synthetic"
    if not (path := data.get("path") or data.get("study")):
        return "study" if data.get("frame") else str(data["name"])
    file = Path(str(path))
    return (Path(file.stem) if file.suffix.lower() in _PACKED else file).stem.strip(".") or "study"
