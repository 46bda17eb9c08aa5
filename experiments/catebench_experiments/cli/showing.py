"""The options that show a config and run nothing: --cfg, --info and tab completion."""

import os
import re
from typing import Any

import yaml
from hydra.core.config_store import ConfigStore

from catebench.core.registry import registry
from catebench.evaluation.building import is_plain
from catebench.evaluation.completing import accepted_keys, plugin_defaults
from catebench.evaluation.settings import GROUPS, flatten
from catebench_experiments.cli.sweep import planned
from catebench_experiments.sweeps import entering
from catebench_experiments.sweeps.composing import Composer, lines_of, register_plugins
from catebench_experiments.sweeps.resolving import base_config


def show_cells(composer: Composer, resolve: bool) -> None:
    """Each cell's settings with their defaults, where Hydra would show one bare config."""
    sweep, shown = planned(composer), []
    whole = {"name": sweep.name, "out": str(sweep.out)}
    for cell, point in sweep.cells.items():
        values = cell.values | whole
        if not resolve and "${" in repr(point.config):
            typed = {key: v for key, v in flatten(point.config).items() if "${" in repr(v)}
            values = cell.overlaid(values, {k: typed[k] for k in typed.keys() & flatten(values)})
        shown.append(values)
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)  # PyYAML may lack its C part.
    print(yaml.dump_all(shown, Dumper=dumper, allow_unicode=True), end="")


def ask_hydra(composer: Composer, flags: list[str]) -> None:
    lines = lines_of(one for one in composer.overrides if not one.is_sweep_override())
    entering.enter(_nothing, [*composer.hydra_lines, *lines, *flags], composer.config_name)


def complete(arguments: list[str]) -> None:
    """Hydra completes the keys that a config has, so the chosen plugins get all of theirs."""
    register_plugins()
    words = set(re.split(r"[\s=,]", os.environ.get("COMP_LINE", "")))
    for group in GROUPS:
        for name in (words | {base_config()[group]["name"]}) & registry().entries[group].keys():
            usual = plugin_defaults(group, name)
            node = {k: usual.get(k) for k in accepted_keys(group, name) if is_plain(usual.get(k))}
            ConfigStore.instance().store(name, {"name": name} | node, group)
    entering.enter(_nothing, arguments)


def _nothing(config: Any) -> None:
    """Hydra wants a task even where it runs none."""
