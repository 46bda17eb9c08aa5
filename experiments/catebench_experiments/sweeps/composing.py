"""From the command's words to a config per combination, as Hydra composes it."""

import copy
import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

from hydra import initialize_config_module
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.types import Override
from hydra.core.plugins import Plugins
from hydra.plugins.search_path_plugin import SearchPathPlugin
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from catebench.core.errors import InputError, unknown
from catebench.core.registry import registry
from catebench.evaluation.settings import GROUPS
from catebench_experiments.sweeps import overrides
from catebench_experiments.sweeps.overrides import CHOICES, top_key
from catebench_experiments.sweeps.resolving import Config, base_config, plain_errors, with_defaults

MAX_CELLS = 100_000


@dataclass(frozen=True)
class Point:
    """One combination: the overrides of its job, and the config that they give."""

    lines: list[str]
    config: Config


class OwnFolders(SearchPathPlugin):
    """Puts the folders of --config-dir on the search path, for planning and running alike."""

    folders: Sequence[str] = ()

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        for folder in self.folders:
            search_path.append("command-line", f"file://{Path(folder).resolve()}")


def register_plugins(config_dirs: Sequence[str] = ()) -> None:
    for folder in config_dirs:
        if not Path(folder).is_dir():
            raise InputError(f"There is no folder '{folder}' (--config-dir).")
    OwnFolders.folders = config_dirs
    Plugins.instance().register(OwnFolders)
    for group in GROUPS:
        for name in registry().entries[group]:
            ConfigStore.instance().store(name, {"name": name}, group)


class Composer:
    """`overrides` are those of the cells, with an experiment's own sweep; the rest is Hydra's."""

    def __init__(
        self,
        arguments: list[str],
        multirun: bool,
        config_dirs: Sequence[str] = (),
        config_name: str = "config",
    ) -> None:
        self.multirun, self.config_name, self.started = multirun, config_name, datetime.now()
        register_plugins(config_dirs)
        with initialize_config_module("catebench_conf", version_base="1.3"):
            self._loader = GlobalHydra.instance().config_loader()

        given = [overrides.parse(argument, self._loader) for argument in arguments]
        self.typed = {one.key_or_group for one in given if not one.is_delete()}
        self.hydra_lines = lines_of(one for one in given if one.is_hydra_override())
        self._has_own_files = bool(config_dirs) or "hydra.searchpath" in self.typed
        given = [one for one in given if not one.is_hydra_override()]
        self._check_keys(given)
        self.master = self._compose(lines_of(given), RunMode.MULTIRUN)
        HydraConfig.instance().set_config(self.master)  # For interpolations such as ${hydra:...}.
        self._check_master(given)
        if not self.is_multirun:
            for argument in arguments:
                overrides.parse(argument, self._loader, may_sweep=False)

        with plain_errors():
            preset = [
                f"{k}={v}" for k, v in (self.master.hydra.sweeper.get("params") or {}).items()
            ]
        swept = [overrides.parse(line, self._loader) for line in preset]
        self._check_keys(swept)
        self.overrides = list({one.key_or_group: one for one in (*swept, *given)}.values())
        self.swept = [one.key_or_group for one in self.overrides if one.is_sweep_override()]

    @property
    def is_multirun(self) -> bool:
        """By the option, or by `hydra.mode`."""
        return self.multirun or self.master.hydra.mode == RunMode.MULTIRUN

    def choice(self, group: str) -> str:
        return str(self.master.hydra.runtime.choices[group])

    def combinations(self, chosen: Iterable[Override]) -> list[list[str]]:
        values = [_values(one) for one in chosen]
        if math.prod(map(len, values)) > MAX_CELLS:
            raise InputError(f"The sweep has over {MAX_CELLS:,} cells. Run it in parts.")
        return [list(lines) for lines in itertools.product(*values)]

    def points(self, combinations: list[list[str]]) -> list[Point]:
        """Hydra takes long over one config, so swept values are set on copies of what it made."""

        @cache
        def composed(lines: tuple[str, ...]) -> Config:
            config: Any = OmegaConf.to_container(self._compose(list(lines)))
            return with_defaults({key: value for key, value in config.items() if key != "hydra"})

        with plain_errors():
            plain = {line: self._plain_setting(line) for line in set().union(*combinations)}
        points = []
        for lines in combinations:
            config = copy.deepcopy(composed(tuple(line for line in lines if not plain[line])))
            for setting in filter(None, map(plain.get, lines)):
                _set(config, *setting)
            points.append(Point(lines, config))
        return points

    def _plain_setting(self, line: str) -> tuple[str, Any] | None:
        """The key and value of an override that sets one value and needs no more of Hydra."""
        override = overrides.parsed(line, self._loader)
        key, value = override.key_or_group, override.value()
        if override.is_delete() or isinstance(value, dict) or "/" in key:
            return None
        if key in GROUPS:
            return None if self._has_own_files else (f"{key}.name", value)
        is_setting = top_key(key) in base_config()
        return (key, value) if key in self.swept and is_setting else None

    def _compose(self, lines: list[str], mode: RunMode = RunMode.RUN) -> DictConfig:
        with plain_errors():
            return self._loader.load_configuration(self.config_name, self.hydra_lines + lines, mode)

    def _check_keys(self, given: list[Override]) -> None:
        """A key without a plus may also be one that the user's own config defines."""
        for one in given:
            key, known = one.key_or_group, (*CHOICES, *base_config(), "hydra")
            if top_key(key) not in known and not (
                self._has_own_files or one.is_add() or one.is_force_add()
            ):
                raise unknown("key", top_key(key), known)
            if key in CHOICES and not one.is_delete():
                options = self._loader.get_group_options(
                    key, overrides=self.hydra_lines, config_name=self.config_name
                )
                overrides.check_names(one, options)

    def _check_master(self, given: list[Override]) -> None:
        if self.master.hydra.job.chdir:
            raise InputError(
                "hydra.job.chdir cannot be true. Jobs share one results folder, `out`."
            )
        text = repr(OmegaConf.to_container(self.master)) + " ".join(lines_of(given))
        for one in given:
            top, known = top_key(one.key_or_group), (*CHOICES, *base_config())
            is_new = top not in (*known, *self.master.hydra.runtime.choices)
            if is_new and (one.is_add() or one.is_force_add()) and f"${{{top}" not in text:
                raise InputError(f"{unknown('key', top, known)} No interpolation uses it either.")


def lines_of(chosen: Iterable[Override]) -> list[str]:
    return [str(one.input_line) for one in chosen]


def _values(override: Override) -> list[str]:
    if not override.is_sweep_override():
        return lines_of([override])
    if not override.is_discrete_sweep():
        raise InputError(
            f"{override.key_or_group} has an interval, which only an estimator's setting can have, "
            "under hydra/sweeper=optuna. Otherwise list its values."
        )
    values = itertools.islice(override.sweep_string_iterator(), MAX_CELLS + 1)
    return [f"{override.get_key_element()}={value}" for value in values]


def _set(config: Config, key: str, value: Any) -> None:
    *parents, last = key.split(".")
    for parent in parents:
        if not isinstance(config.get(parent), dict):
            if config.get(parent) is not None:
                raise InputError(f"{key} cannot be set, because {parent} has no named entries.")
            config[parent] = {}
        config = config[parent]
    config[last] = value
