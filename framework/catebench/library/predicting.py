"""Effects for new rows, from a stored run. The run is fitted again, so no pickle is kept."""

import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from catebench.core.errors import InputError
from catebench.core.parallel import threads
from catebench.core.version import VERSION
from catebench.evaluation import building
from catebench.evaluation.completing import complete
from catebench.evaluation.settings import CellSettings, unescaped
from catebench.files.loading import load_study
from catebench.library.new_rows import effects_for
from catebench.results import stored

_DEFAULTS = dict.fromkeys(["replications", "splits", "refit_trees"]) | {"store_predictions": False}
_DEFAULTS |= {"data": {"name": "file"}, "measures": [], "measure": {}, "analysis": {}}


def predict(
    folder: str | os.PathLike[str], frame: Any, *, data: Any = None, n_jobs: int | None = None
) -> pd.DataFrame:
    """Predict the effect for new people, with a run that was saved.

    The run is fitted again from its settings, once its data are found to be unchanged.

    Args:
        folder: The run's folder, or a results folder that holds one run.
        frame: The new rows, as a frame or a path. They need the covariates only.
        data: The study's own frame or file, if it came from a frame or has been moved.
        n_jobs: The number of threads; by default every core.

    Returns:
        A row for each new row, as from `AnalysisResult.predict`.

    Raises:
        InputError: The run, its data or the new rows cannot be used.
    """
    return predict_with(Path(folder).expanduser(), frame, data, n_jobs, _read_config)


def predict_with(
    folder: Path, frame: Any, data: Any, n_jobs: int | None, read: Callable[[Path], Any]
) -> pd.DataFrame:
    """`read` turns the run's config.yaml into plain values."""
    folder, record = run_in(folder)
    building.forget()
    if record["is_monte_carlo"]:
        raise InputError(f"'{folder}' is a Monte Carlo. Name a run of design=observed.")
    if record["status"] != "finished":
        raise InputError(f"The run '{folder}' did not finish. {record['reason']}")
    if record["format_version"] == 1:
        raise InputError(
            f"'{folder}' is from an older catebench, whose model cannot be fitted again. Repeat "
            "its command, and name the new run."
        )
    try:
        config = _DEFAULTS | read(folder / "config.yaml")
        settings = _settings(config, folder, data)
    except (KeyError, TypeError, FileNotFoundError, yaml.YAMLError) as error:
        raise InputError(f"The config.yaml in '{folder}' is missing or damaged.") from error
    assert settings.study is not None
    if settings.study.sample.data_hash != record["data_hash"]:
        raise InputError(
            f"The data are not those of the run '{folder}', so its model cannot be fitted again. "
            "Restore them, or run the analysis on today's data."
        )
    if (version := record["versions"]["catebench"]) != VERSION:
        warnings.warn(f"The run is from catebench {version}, so this fit may differ.", stacklevel=3)
    with threads(n_jobs):
        return effects_for(settings, settings.cell().fit(0), frame)


def run_in(folder: Path) -> tuple[Path, dict[str, Any]]:
    runs = [
        folder / entry["folder"]
        for entry in (stored.read_sweep_record(folder) or {}).get("runs", [])
    ]
    if len(runs) > 1:
        raise InputError(f"'{folder}' holds {len(runs)} runs. Name one, such as '{runs[0]}'.")
    folder = runs[0] if runs else folder
    if (record := stored.read_record(folder / "run.json")) is None:
        raise InputError(f"'{folder}' holds no run. Name the folder that has run.json.")
    return folder, record


def _settings(config: dict[str, Any], folder: Path, data: Any) -> CellSettings:
    section = dict(config["data"])
    if section.pop("frame", None) and data is None:
        raise InputError(
            "This run was made from a data frame, which is not stored. Give it as `data`, or on "
            "the command line as a file with --data."
        )
    # A relative path is from where the command ran, which is usually above the run's folder.
    for key in section.keys() & {"path", "study"}:
        if section[key] is not None:
            places = [
                base / Path(str(section[key])).expanduser()
                for base in (*folder.resolve().parents, Path())
            ]
            section[key] = str(next((place for place in places if place.is_file()), section[key]))
    given = {}
    if data is not None:
        keys = {key: value for key, value in section.items() if key not in ("name", "path")}
        given["data"] = load_study(data, **keys)
    values = complete(config | {"data": section, "replications": None}, given)
    return CellSettings(values | {"covariates": config["covariates"]}, given)


def _read_config(path: Path) -> Any:
    return unescaped(yaml.safe_load(path.read_bytes()))
