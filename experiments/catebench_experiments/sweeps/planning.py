"""From composed configs to the distinct cells of a sweep, checked before anything is fitted."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

from catebench.core.errors import InputError, require_choice, unknown
from catebench.core.paths import shareable
from catebench.core.registry import LISTED, key_prefix, registry
from catebench.core.setting_checks import require_count, require_switch
from catebench.data.study import Study
from catebench.evaluation import building
from catebench.evaluation.completing import accepted_keys, complete
from catebench.evaluation.settings import GROUPS, CellSettings, flatten
from catebench.results.gathering import holds_other_data
from catebench.results.provenance import data_name, source_of
from catebench_experiments.sweeps.composing import Composer, Point
from catebench_experiments.sweeps.overrides import literal
from catebench_experiments.sweeps.resolving import Config, resolved

MAX_SHARDS = 10_000
MAX_THREADS = 10_000
_OF_THE_SWEEP = ("out", "name", "shards", "n_jobs", "force")


@dataclass(frozen=True)
class Plan:
    name: str
    out: Path
    shards: int
    n_jobs: int | None
    force: bool
    cells: dict[CellSettings, Point]  # each with the overrides and the config of its job


def plan(composer: Composer, combinations: list[list[str]]) -> Plan:
    building.forget()
    points, now = composer.points(combinations), composer.started
    first, last = (resolved(point.config, now)[0] for point in (points[0], points[-1]))
    for key in _OF_THE_SWEEP:
        if key in composer.swept or first[key] != last[key]:
            raise InputError(f"{key} belongs to the whole sweep. Give it one value.")
    _check_sweep_keys(first)
    found = [
        (point, cells_of(point.config, now, "covariates" in composer.typed)) for point in points
    ]
    _check_typed(composer.typed, [cell.values for _, own in found for cell in own])

    cells: dict[str, tuple[CellSettings, Point]] = {}
    for point, own in found:
        for cell in own:
            lines = point.lines
            if (chosen := cell["covariates"]) != point.config["covariates"]:
                lines = [line for line in lines if not line.startswith("covariates=")]
                lines.append(f"++covariates={literal(chosen)}")
            if (
                cells.setdefault(cell.folder, (cell, Point(lines, point.config)))[0].counts
                != cell.counts
            ):
                raise InputError(
                    "replications, splits and bootstrap cannot be swept. Give each one value."
                )
            cell.check()
    name, out = _name_and_folder(first, [cell for cell, _ in cells.values()])
    return Plan(name, out, first["shards"], first["n_jobs"], first["force"], dict(cells.values()))


def cells_of(config: Config, now: datetime, has_typed_set: bool = False) -> list[CellSettings]:
    """One cell, or one for each covariate set. The config's `_tuned` marks a tuned variant."""
    shown: Config = {}
    if "${" in repr([value for key, value in config.items() if key not in _OF_THE_SWEEP]):
        config, shown = resolved(config, now)
    if not all(isinstance(config[key], dict) for key in (*LISTED, "only")):
        raise InputError(
            "analysis, measure and only take named entries. To choose, type analyses=[NAME]."
        )
    values = complete(config)
    if "_tuned" in config:
        values |= {"label": f"{values['estimator']['name']} (tuned)", "tuned": config["_tuned"]}
    study = values["data"] and building.load_study(values["data"])
    if shown:  # A setting that is aimed at one plugin is stored under the general key.
        aimed = {f"{kind}.{config[kind]['name']}.": f"{kind}." for kind in GROUPS}
        for prefix, general in aimed.items():
            shown |= {k.replace(prefix, general, 1): v for k, v in shown.items()}
        shown = {key: shown[key] for key in shown.keys() & flatten(values)}
    names = _covariate_sets(config, study, has_typed_set)
    return [CellSettings(values | {"covariates": name}, shown=shown) for name in names]


def _name_and_folder(config: Config, cells: list[CellSettings]) -> tuple[str, Path]:
    stem = data_name(cells[0]["data"])
    if any(
        stem not in str(text) for key, text in cells[0].shown.items() if key.startswith("data.")
    ):
        stem = "study"  # The environment gave the file's name.
    if config["name"] or config["out"]:
        name = str(config["name"] or stem)
        return shareable(name), Path(str(config["out"] or Path("results") / name)).expanduser()
    # Files of one name, in two folders or with two endings, get a results folder each.
    sources, hashes = set(), set()
    for cell in {cell.data_settings: cell for cell in cells}.values():
        if (study := cell.study) is not None:
            sources.add(source_of(cell.flat))
            hashes.add(study.sample.data_hash)
    names = (stem + f"-{number}" * (number > 1) for number in count(1))
    name = next(n for n in names if not holds_other_data(Path("results") / n, sources, hashes))
    return name, Path("results") / name


def _check_sweep_keys(config: dict[str, Any]) -> None:
    require_switch("force", config["force"])
    require_count("shards", config["shards"], 1, MAX_SHARDS)
    if config["n_jobs"] is not None:
        require_count("n_jobs", config["n_jobs"], -1, MAX_THREADS)


def _covariate_sets(config: dict[str, Any], study: Study | None, is_typed: bool) -> list[str]:
    wanted = str(config["covariates"])
    if study is None:
        return ["all"]
    if wanted == "each":
        names = [str(name) for name in study.sets] or ["all"]
        only = config["only"].get(config["estimator"]["name"])
        require_choice("value of only:", only, ["first", "last", None])
        return {"first": names[:1], "last": names[-1:], None: names}[only]
    # An experiment names the sets of its own data; on other data it uses all covariates.
    if not is_typed and wanted not in study.covariate_sets:
        return ["all"]
    study.covariate_set(wanted)
    return [wanted]


def _check_typed(typed: set[str], completed: list[Config]) -> None:
    """Each key on the command line must mean something to some cell."""
    plugins = {(kind, v[kind]["name"]) for v in completed for kind in GROUPS if v[kind]}
    plugins |= {(kind, name) for v in completed for kind in LISTED for name in v[kind]}
    offered: dict[str, set[str]] = defaultdict(set, {kind: set() for kind in LISTED})
    for kind, name in plugins:
        offered[key_prefix(kind, name)].update(accepted_keys(kind, name))
    settings = {kind: set(offered[kind]) for kind, _ in plugins}
    for kind, name in plugins:
        if name not in settings[kind]:
            offered[f"{kind}.{name}"].update(accepted_keys(kind, name))
            offered[kind].add(name)
    for key in sorted(typed):
        parts = key.split(".")
        if parts[0] in GROUPS and len(parts) == 2 and key in offered:
            raise InputError(f"{key} takes one of that plugin's settings, as in {key}.KEY=VALUE.")
        for depth in range(1, len(parts)):
            prefix = ".".join(parts[:depth])
            if prefix in offered and parts[depth] not in offered[prefix]:
                if prefix in ("estimator", "nuisance"):
                    _name_owners(prefix, parts[depth])
                known = [f"{prefix}.{name}" for name in sorted(offered[prefix])]
                raise unknown("key", f"{prefix}.{parts[depth]}", known)


def _name_owners(kind: str, key: str) -> None:
    built_in = [name for name, one in registry().entries[kind].items() if one.plugin == "builtin"]
    if owners := [name for name in built_in if key in accepted_keys(kind, name)]:
        raise InputError(
            f"Unknown key '{kind}.{key}' for this {kind}. It is a setting of {', '.join(owners)}: "
            f"choose one, as in {kind}={owners[0]}."
        )
