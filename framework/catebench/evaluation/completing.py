"""From the settings that were given, by either door, to all the settings of a cell."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from catebench.core.errors import InputError, NotInstalled
from catebench.core.registry import defaults, registry
from catebench.core.setting_checks import MAX_TREES, require_count, require_switch
from catebench.evaluation.building import STUDY_KEYS, Section, is_plain, section_of
from catebench.evaluation.settings import GROUPS

MAX_SPLITS = 100
_RANGES = {
    "seed": (0, 2**64 - 1),
    "replications": (1, 100_000),
    "splits": (1, MAX_SPLITS),
    "bootstrap": (0, 100_000),
    "refit_trees": (2, MAX_TREES),
}
_OPTIONAL = ("replications", "splits", "refit_trees")


def complete(config: dict[str, Any], given: Mapping[str, Any] = {}) -> dict[str, Any]:
    """Fill in each plugin's defaults, and drop the settings that belong to other plugins.

    `given` holds the plugins that Python handed over as objects, as in `CellSettings`.
    """

    def section(kind: str, name: str, settings: Any, prefix: str) -> Section:
        if kind != "data" and prefix in given:
            return section_of(kind, given[prefix]) | {"name": name}
        if not isinstance(settings, dict):
            raise InputError(f"{prefix} takes named entries, as in {prefix}.KEY=VALUE.")
        own, known = _defaults(kind, name), accepted_keys(kind, name)
        merged = own | {key: value for key, value in settings.items() if key in known}
        # Defaults that are not plain values stay with the plugin.
        return {"name": name} | {key: value for key, value in merged.items() if is_plain(value)}

    require_switch("refit", config["refit"])
    for key, (low, high) in _RANGES.items():
        if config[key] is not None or key not in _OPTIONAL:
            require_count(key, config[key], low, high)
    values = {key: config[key] for key in ("seed", "splits", "bootstrap", "refit", "refit_trees")}
    for kind in GROUPS:
        values[kind] = section(kind, config[kind]["name"], config[kind], kind)

    design = given.get("design") or registry().load("design", config["design"]["name"])
    values["replications"] = config["replications"] or design.default_replications
    if not design.is_monte_carlo:
        values["replications"] = 1
        if config["replications"] and not config["splits"]:
            values["splits"] = min(config["replications"], MAX_SPLITS)
    if not design.uses_data:
        values["data"] = None

    listed = config["analyses"] if isinstance(config["analyses"], list) else [config["analyses"]]
    values["analyses"] = list(dict.fromkeys(str(name) for name in listed if name is not None))
    values["analysis"] = {}
    for name in values["analyses"]:
        settings = section("analysis", name, config["analysis"].get(name, {}), f"analysis.{name}")
        values["analysis"][name] = {key: v for key, v in settings.items() if key != "name"}
    return values


def accepted_keys(kind: str, name: str) -> list[str]:
    return [*_defaults(kind, name), *(STUDY_KEYS if kind == "data" else ())]


def _defaults(kind: str, name: str) -> dict[str, Any]:
    try:
        return _defaults_of(registry().load(kind, name))
    except NotInstalled:
        if kind != "estimator":
            raise
        return {}


_defaults_of = lru_cache(maxsize=256)(defaults)
