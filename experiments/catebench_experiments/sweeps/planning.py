"""From composed configs to the distinct cells of a sweep, checked before anything is fitted."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from catebench.core.errors import InputError, require_choice, require_range, unknown
from catebench.core.registry import check_type, registry
from catebench_experiments.sweeps.cell_config import (
    COUNTS,
    GROUPS,
    STUDY_KEYS,
    CellConfig,
    accepted_keys,
    load_study,
)

_COUNTS = {
    "seed": 0,
    "replications": 1,
    "splits": 1,
    "bootstrap": 0,
    "refit_trees": 2,
    "shards": 1,
    "n_jobs": -1,
}
_OPTIONAL = ("replications", "splits", "refit_trees", "n_jobs")
_LIMITS = {"replications": 100_000, "splits": 100, "bootstrap": 100_000, "shards": 10_000}


@dataclass(frozen=True)
class Plan:
    name: str
    out: Path
    shards: int
    n_jobs: int | None
    cells: list[CellConfig]
    swept: list[str]  # besides the estimator, the covariates and the design

    def labels(self, cell: CellConfig) -> dict[str, Any]:
        keys = ["estimator", "covariates", "design", *self.swept]
        return {key: cell.flat[key] for key in keys if key in cell.flat}


def plan(configs: list[dict[str, Any]], typed: set[str], swept: list[str]) -> Plan:
    """`typed` holds the keys on the command line: each must mean something to some cell."""
    for key in {"out", "name", "shards", "n_jobs"} & set(swept):
        raise InputError(f"{key} belongs to the whole sweep. Give it one value.")
    cells: dict[str, CellConfig] = {}
    offered: dict[str, set[str]] = defaultdict(set)
    for config in configs:
        _check_counts(config)
        values = _complete(config, offered)
        for covariates in _covariate_sets(config, load_study(values["data"]), typed):
            cell = CellConfig(values | {"covariates": covariates})
            cells.setdefault(f"{cell.folder} {[cell[key] for key in COUNTS]}", cell)
    _check_typed(typed, offered)
    if len({cell.folder for cell in cells.values()}) < len(cells):
        raise InputError("replications, splits and bootstrap cannot be swept. Give each one value.")

    first = next(iter(cells.values()))
    data = first["data"] or {"name": "synthetic"}
    source = Path(str(data.get("path") or data.get("study") or data["name"])).name.partition(".")[0]
    name = str(configs[0]["name"] or source or "study")
    out = Path(str(configs[0]["out"] or Path("results") / name)).expanduser()
    others = [key for key in swept if key not in ("estimator", "covariates", "design")]
    return Plan(name, out, configs[0]["shards"], configs[0]["n_jobs"], [*cells.values()], others)


def _check_counts(config: dict[str, Any]) -> None:
    if not all(isinstance(part, dict) for part in (config["analysis"], config["only"])):
        raise InputError("analysis and only take named entries. To choose, type analyses=[NAME].")
    check_type("refit", config["refit"], True)
    for key, least in _COUNTS.items():
        if config[key] is not None or key not in _OPTIONAL:
            check_type(key, "null" if config[key] is None else config[key], 0)
            require_range(key, config[key], least, _LIMITS.get(key, float("inf")))


def _complete(config: dict[str, Any], offered: dict[str, set[str]]) -> dict[str, Any]:
    """Fill in each plugin's defaults, and drop the settings that belong to other plugins."""

    def section(kind: str, name: str, given: dict[str, Any], prefix: str) -> dict[str, Any]:
        own = accepted_keys(kind, name)
        known = [*own, *STUDY_KEYS] if kind == "data" else list(own)
        offered[prefix].update(known)
        return own | {key: value for key, value in given.items() if key in known}

    values = {key: config[key] for key in ("seed", "splits", "bootstrap", "refit", "refit_trees")}
    for kind in GROUPS:
        name = config[kind]["name"]
        settings = {"name": name, **section(kind, name, config[kind], kind)}
        # Defaults that are not plain values stay with the plugin.
        values[kind] = {key: value for key, value in settings.items() if _is_plain(value)}
    design = registry().load("design", config["design"]["name"])
    values["replications"] = config["replications"] or design.default_replications
    if not design.is_monte_carlo:
        values["replications"] = 1
        if config["replications"] and not config["splits"]:
            values["splits"] = min(config["replications"], _LIMITS["splits"])
    if not design.uses_data:
        values["data"] = None

    listed = config["analyses"] if isinstance(config["analyses"], list) else [config["analyses"]]
    values["analyses"] = [str(name) for name in dict.fromkeys(listed) if name is not None]
    values["analysis"] = {
        name: section("analysis", name, config["analysis"].get(name, {}), f"analysis.{name}")
        for name in values["analyses"]
    }
    offered["analysis"].update(values["analyses"])
    return values


def _is_plain(value: Any) -> bool:
    return value is None or isinstance(value, str | int | float | list | dict)


def _covariate_sets(config: dict[str, Any], study: Any, typed: set[str]) -> list[str]:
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


def _check_typed(typed: set[str], offered: dict[str, set[str]]) -> None:
    for key in sorted(typed):
        parts = key.split(".")
        for depth in range(1, len(parts)):
            prefix = ".".join(parts[:depth])
            if prefix in offered and parts[depth] not in offered[prefix]:
                known = [f"{prefix}.{name}" for name in sorted(offered[prefix])]
                raise unknown("key", f"{prefix}.{parts[depth]}", known)
