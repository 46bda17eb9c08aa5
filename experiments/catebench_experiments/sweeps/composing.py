"""All that touches Hydra: from the command line's words to a config per cell, and the launcher."""

import copy
import math
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from hydra._internal.callbacks import Callbacks
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.core.plugins import Plugins
from hydra.core.utils import setup_globals
from hydra.errors import HydraException
from hydra.types import HydraContext, RunMode
from hydra.version import setbase
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import OmegaConfBaseException

from catebench.core.errors import InputError, unknown
from catebench.core.registry import registry
from catebench.evaluation.settings import GROUPS

_KEYS = "covariates only analyses analysis seed replications splits bootstrap refit refit_trees"
KEYS = (*GROUPS, "experiment", *_KEYS.split(), "force", "shards", "n_jobs", "name", "out", "hydra")
MAX_CELLS = 100_000


class Composer:
    """A sweep as Hydra composes it. Interpolations are never resolved, so text stays text."""

    def __init__(self, arguments: list[str], multirun: bool, config_dir: str | None = None) -> None:
        setbase("1.3")
        setup_globals()
        for group in GROUPS:
            for name in registry().entries[group]:
                ConfigStore.instance().store(name, {"name": name}, group)
        search_path = create_config_search_path("pkg://catebench_conf")
        if config_dir is not None:
            location = f"file://{Path(config_dir).resolve()}"
            search_path.prepend("command-line", location, SearchPathQuery(provider="schema"))
        self._loader, self._config_dir = ConfigLoaderImpl(search_path), config_dir

        given = [self._parse(argument, multirun) for argument in arguments]
        self.typed = {override.key_or_group for override in given}
        self._lines = [str(override.input_line) for override in given]
        self._master = self._compose(self._lines, RunMode.MULTIRUN)
        preset = (self._master.hydra.sweeper.params or {}).items()
        swept = [self._parse(f"{key}={values}", True) for key, values in preset]
        overrides = [one for one in (*swept, *given) if not one.is_hydra_override()]
        self._overrides = list({one.key_or_group: one for one in overrides}.values())
        self.swept = [one.key_or_group for one in self._overrides if one.is_sweep_override()]
        self.count = math.prod(map(_count_values, self._overrides))
        if self.count > MAX_CELLS:
            raise InputError(f"The sweep has over {MAX_CELLS:,} cells. Run it in parts.")

    def configs(self) -> list[dict[str, Any]]:
        """Hydra takes long over one config, so swept values are set on copies of what it made."""

        @cache
        def composed(lines: tuple[str, ...]) -> dict[str, Any]:
            config: Any = OmegaConf.to_container(self._compose(list(lines)))
            return {key: value for key, value in config.items() if key != "hydra"}

        with _plain_errors():
            cells = BasicSweeper.split_arguments(self._overrides, None)[0]
            plain = {line: self._plain_setting(line) for line in set().union(*cells)}
        configs = []
        for lines in cells:
            config = copy.deepcopy(composed(tuple(line for line in lines if not plain[line])))
            for setting in filter(None, map(plain.get, lines)):
                _set(config, *setting)
            configs.append(config)
        return configs

    def _plain_setting(self, line: str) -> tuple[str, Any] | None:
        """The key and value of an override that sets one value and needs no more of Hydra."""
        override = OverridesParser.create(self._loader).parse_overrides([line])[0]
        key, value = override.key_or_group, override.value()
        if override.is_delete() or isinstance(value, dict) or key == "experiment":
            return None
        if key in GROUPS:
            has_file = self._config_dir and Path(self._config_dir, key, f"{value}.yaml").exists()
            return None if has_file else (f"{key}.name", value)
        return (key, value) if key in self.swept else None

    @property
    def launcher(self) -> str:
        return str(self._master.hydra.runtime.choices["hydra/launcher"])

    def local_workers(self, cores: int) -> int:
        """How many jobs may run at once on this machine."""
        if self.launcher != "joblib":
            return 1 if self.launcher == "basic" else cores
        wanted = self._master.hydra.launcher.n_jobs
        return wanted if wanted > 0 else max(cores + 1 + wanted, 1)

    def launch(
        self, task: Callable[[int], Any], count: int, folder: Path, workers: int
    ) -> list[Any]:
        """Run `task(0)` to `task(count - 1)` through Hydra's launcher; raise the first error."""
        location = f"hydra.sweep.dir={_quoted(str(folder.resolve()))}"
        master = self._compose([*self._lines, location], RunMode.MULTIRUN)
        if self.launcher == "joblib":
            with open_dict(master):
                master.hydra.launcher.update(n_jobs=workers, batch_size="1")
        launcher = Plugins.instance().instantiate_launcher(
            hydra_context=HydraContext(self._loader, Callbacks(master)),
            task_function=lambda config: task(config.job),
            config=master,
        )
        returns = launcher.launch([[f"+job={job}"] for job in range(count)], initial_job_idx=0)
        values = [returned._return_value for returned in returns]
        for value in values:
            if isinstance(value, BaseException):
                raise value
        return values

    def _compose(self, lines: list[str], mode: RunMode = RunMode.RUN) -> DictConfig:
        with _plain_errors():
            return self._loader.load_configuration("config", lines, mode)

    def _parse(self, argument: str, multirun: bool) -> Override:
        key, equals, value = argument.partition("=")
        bare = key.lstrip("+~")
        top = bare.replace("/", ".").partition(".")[0]
        if not equals:
            commands = ["list", "ui", "report", "check"]
            raise InputError(f"{unknown('command', argument, commands)} Settings are KEY=VALUE.")
        if top not in KEYS:
            raise unknown("key", top, KEYS)
        # A plugin's settings are checked against the plugin, once it is known which one runs.
        if "." in bare and top != "hydra" and not key.startswith("~"):
            key = f"++{bare}"
        try:
            override = OverridesParser.create(self._loader).parse_overrides([f"{key}={value}"])[0]
        except HydraException:
            raise InputError(_needs_quotes(bare, value)) from None
        if override.is_sweep_override() and not multirun:
            raise InputError(
                f"'{argument}' has several values. Add --multirun to sweep over them, or write "
                f"{shlex.quote(f'{bare}=[{value}]')} for a list, or "
                f'"{bare}={_quoted(value)}" for one text.'
            )
        if bare in (*GROUPS, "experiment"):
            self._check_names(bare, override)
        return override

    def _check_names(self, group: str, override: Override) -> None:
        names = [override.get_value_element_as_str()] if not override.is_sweep_override() else []
        if override.is_sweep_override() and not (names := list(override.sweep_string_iterator())):
            raise InputError(f"{override.input_line} matches nothing. See `catebench list`.")
        known = self._loader.get_group_options(group)
        for name in names:
            if name not in known:
                problems = registry().problems if group in GROUPS else []
                raise InputError(" ".join([str(unknown(group, name, known)), *problems]))


def _count_values(override: Override) -> int:
    if not override.is_sweep_override() or not override.is_discrete_sweep():
        return 1
    return sum(1 for _ in islice(override.sweep_string_iterator(), MAX_CELLS + 1))


def _set(config: dict[str, Any], key: str, value: Any) -> None:
    *parents, last = key.split(".")
    for parent in parents:
        if not isinstance(config.get(parent), dict):
            if config.get(parent) is not None:
                raise InputError(f"{key} cannot be set, because {parent} has no named entries.")
            config[parent] = {}
        config = config[parent]
    config[last] = value


def _quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def _needs_quotes(key: str, value: str) -> str:
    if not key.isascii() or " " in key:
        return (
            f"The key '{key}' cannot be typed on the command line. Put it in data.study=FILE.yaml."
        )
    if value.startswith("[") and value.endswith("]"):
        quoted = "[" + ",".join(_quoted(item.strip()) for item in value[1:-1].split(",")) + "]"
    else:
        quoted = _quoted(value)
    typed = f"{key}={quoted}".replace("$", r"\$").replace("`", r"\`").replace('"', r"\"")
    return f'Hydra needs quotes in {key}. Type: "{typed}"'


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except (HydraException, OmegaConfBaseException) as error:
        cause = f" {str(error.__cause__).splitlines()[0]}" if error.__cause__ else ""
        raise InputError(" ".join(str(error).splitlines()[:3]) + cause) from error
