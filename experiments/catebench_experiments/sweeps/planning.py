"""From composed configs to the distinct cells of a sweep, checked before anything is fitted."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from catebench.core.errors import InputError, require_choice, unknown
from catebench.core.paths import shareable
from catebench.core.setting_checks import require_count, require_switch
from catebench.data.study import Study
from catebench.evaluation import building
from catebench.evaluation.completing import accepted_keys, complete
from catebench.evaluation.settings import GROUPS, CellSettings
from catebench.results.gathering import holds_other_data
from catebench.results.provenance import data_name, source_of

MAX_SHARDS = 10_000
MAX_THREADS = 10_000


@dataclass(frozen=True)
class Plan:
    name: str
    out: Path
    shards: int
    n_jobs: int | None
    force: bool
    cells: list[CellSettings]


def plan(configs: list[dict[str, Any]], typed: set[str], swept: list[str]) -> Plan:
    """`typed` holds the keys on the command line: each must mean something to some cell."""
    for key in {"out", "name", "shards", "n_jobs", "force"} & set(swept):
        raise InputError(f"{key} belongs to the whole sweep. Give it one value.")
    building.forget()
    completed = []
    for config in configs:
        _check_sweep_keys(config)
        completed.append(complete(config))
    _check_typed(typed, completed)

    cells: dict[str, CellSettings] = {}
    for config, values in zip(configs, completed, strict=True):
        study = values["data"] and building.load_study(values["data"])
        for covariates in _covariate_sets(config, study, typed):
            cell = CellSettings(values | {"covariates": covariates})
            if cells.setdefault(cell.folder, cell).counts != cell.counts:
                raise InputError(
                    "replications, splits and bootstrap cannot be swept. Give each one value."
                )
            cell.check()

    first = configs[0]
    name, out = _name_and_folder(first, [*cells.values()])
    return Plan(name, out, first["shards"], first["n_jobs"], first["force"], [*cells.values()])


def _name_and_folder(config: dict[str, Any], cells: list[CellSettings]) -> tuple[str, Path]:
    if config["name"] or config["out"]:
        name = str(config["name"] or data_name(cells[0]["data"]))
        return shareable(name), Path(str(config["out"] or Path("results") / name)).expanduser()
    # Files of one name, in two folders or with two endings, get a results folder each.
    sources, hashes = set(), set()
    for cell in {cell.data_settings: cell for cell in cells}.values():
        if (study := cell.study) is not None:
            sources.add(source_of(cell.flat))
            hashes.add(study.sample.data_hash)
    stem = data_name(cells[0]["data"])
    names = (stem + f"-{number}" * (number > 1) for number in count(1))
    name = next(n for n in names if not holds_other_data(Path("results") / n, sources, hashes))
    return name, Path("results") / name


def _check_sweep_keys(config: dict[str, Any]) -> None:
    if not all(isinstance(part, dict) for part in (config["analysis"], config["only"])):
        raise InputError("analysis and only take named entries. To choose, type analyses=[NAME].")
    require_switch("force", config["force"])
    require_count("shards", config["shards"], 1, MAX_SHARDS)
    if config["n_jobs"] is not None:
        require_count("n_jobs", config["n_jobs"], -1, MAX_THREADS)


def _covariate_sets(config: dict[str, Any], study: Study | None, typed: set[str]) -> list[str]:
    wanted = str(config["covariates"])
    if study is None:
        return ["all"]
    if wanted == "each":
        names = [str(name) for name in study.sets] or ["all"]
        only = config["only"].get(config["estimator"]["name"])
        require_choice("value of only:", only, ["first", "last", None])
        return {"first": names[:1], "last": names[-1:], None: names}[only]
    # An experiment names the sets of its own data; on other data it uses all covariates.
    if "covariates" not in typed and wanted not in study.covariate_sets:
        return ["all"]
    study.covariate_set(wanted)
    return [wanted]


def _check_typed(typed: set[str], completed: list[dict[str, Any]]) -> None:
    plugins = {(kind, v[kind]["name"]) for v in completed for kind in GROUPS if v[kind]}
    plugins |= {("analysis", name) for values in completed for name in values["analyses"]}
    offered: dict[str, set[str]] = defaultdict(set, analysis=set())
    for kind, name in plugins:
        offered[f"analysis.{name}" if kind == "analysis" else kind] |= {*accepted_keys(kind, name)}
        if kind == "analysis":
            offered[kind].add(name)
    for key in sorted(typed):
        parts = key.split(".")
        for depth in range(1, len(parts)):
            prefix = ".".join(parts[:depth])
            if prefix in offered and parts[depth] not in offered[prefix]:
                known = [f"{prefix}.{name}" for name in sorted(offered[prefix])]
                raise unknown("key", f"{prefix}.{parts[depth]}", known)
