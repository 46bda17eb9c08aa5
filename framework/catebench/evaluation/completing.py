"""From the settings that were given, by either door, to all the settings of a cell."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from catebench.core.errors import InputError, NotInstalled
from catebench.core.registry import LISTED, defaults, key_prefix, registry
from catebench.core.setting_checks import MAX_TREES, require_count, require_switch
from catebench.evaluation.building import STUDY_KEYS, Section, design_of, is_plain, section_of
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

    `given` holds the plugins that Python handed over as objects, as in `CellSettings`. A setting
    that is aimed at one plugin, as `estimator.tree.min_leaf` is, wins over a general one.
    """

    def section(kind: str, name: str, settings: Any, prefix: str) -> Section:
        if kind != "data" and prefix in given:
            return section_of(kind, given[prefix]) | {"name": name}
        if not isinstance(settings, dict):
            raise InputError(f"{prefix} takes named entries, as in {prefix}.KEY=VALUE.")
        own, known = plugin_defaults(kind, name), accepted_keys(kind, name)
        aimed = settings.get(name) if kind in GROUPS and name not in known else None
        settings = settings | (aimed if isinstance(aimed, dict) else {})
        merged = own | {key: value for key, value in settings.items() if key in known}
        # Defaults that are not plain values stay with the plugin.
        return {"name": name} | {key: value for key, value in merged.items() if is_plain(value)}

    for key in ("refit", "store_predictions"):
        require_switch(key, config[key])
    for key, (low, high) in _RANGES.items():
        if config[key] is not None or key not in _OPTIONAL:
            require_count(key, config[key], low, high)
    values = {key: config[key] for key in ("seed", "splits", "bootstrap", "refit", "refit_trees")}
    values["store_predictions"] = config["store_predictions"]
    for kind in GROUPS:
        values[kind] = section(kind, config[kind]["name"], config[kind], kind)

    design = given.get("design") or design_of(values["design"])
    values["replications"] = config["replications"] or design.default_replications
    if values["replications"] > (most := design.max_replications or values["replications"]):
        raise InputError(
            f"replications is {values['replications']}, but design={config['design']['name']} "
            f"has {most}. Lower it, or leave it out to use them all."
        )
    if not design.is_monte_carlo:
        values["replications"] = 1
        if config["replications"] and not config["splits"]:
            values["splits"] = min(config["replications"], MAX_SPLITS)
    if not design.uses_data:
        values["data"] = None

    for kind, plural in LISTED.items():
        listed = config[plural] if isinstance(config[plural], list) else [config[plural]]
        values[plural] = list(dict.fromkeys(str(name) for name in listed if name is not None))
        values[kind] = {}
        for name in values[plural]:
            settings = section(kind, name, config[kind].get(name, {}), key_prefix(kind, name))
            values[kind][name] = {key: v for key, v in settings.items() if key != "name"}
    return values


def accepted_keys(kind: str, name: str) -> list[str]:
    return [*plugin_defaults(kind, name), *(STUDY_KEYS if kind == "data" else ())]


def plugin_defaults(kind: str, name: str) -> dict[str, Any]:
    try:
        return _defaults_of(registry().load(kind, name))
    except NotInstalled:
        if kind != "estimator":
            raise
        return {}


_defaults_of = lru_cache(maxsize=256)(defaults)
