"""Find the installed plugins, and build what they offer by name."""

import numbers
import pkgutil
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from typing import Any

import pluggy

from catebench.core import hookspecs
from catebench.core.configurable import Configurable, parameters_of
from catebench.core.errors import InputError, NotInstalled, unknown

HOOKS = {
    "estimator": "catebench_estimators",
    "regressor": "catebench_regressors",
    "nuisance": "catebench_nuisances",
    "data": "catebench_datasets",
    "design": "catebench_designs",
    "analysis": "catebench_analyses",
    "measure": "catebench_measures",
}
# A cell has any number of these kinds. The key on the right lists their names.
LISTED = {"analysis": "analyses", "measure": "measures"}


def key_prefix(kind: str, name: str) -> str:
    """What the keys of a plugin's settings start with."""
    return f"{kind}.{name}" if kind in LISTED else kind


@dataclass(frozen=True)
class Entry:
    plugin: str
    target: Any  # the class or function, or "module:attribute"


class Registry:
    """What the plugins offer, by kind and name. A broken plugin is noted in `problems`."""

    def __init__(self) -> None:
        self.entries: dict[str, dict[str, Entry]] = {kind: {} for kind in HOOKS}
        self.problems: list[str] = []
        self._manager = pluggy.PluginManager("catebench")
        self._manager.add_hookspecs(hookspecs)
        # The built-in plugin goes first, so that nothing can take its names.
        points = entry_points(group="catebench")
        for point in sorted(points, key=lambda p: (p.module != "catebench_plugins", p.name)):
            try:
                self.add(point.name, point.load())
            except (Exception, SystemExit) as error:
                reason = f"{type(error).__name__}: {error}"
                self.problems.append(f"The plugin '{point.name}' failed to load. {reason}")

    def add(self, plugin: str, module: object) -> None:
        self._manager.register(module)
        for kind, hook in HOOKS.items():
            for implementation in getattr(self._manager.hook, hook).get_hookimpls():
                if implementation.plugin is module:
                    self._add_names(plugin, kind, implementation.function() or {})

    def _add_names(self, plugin: str, kind: str, offered: dict[str, Any]) -> None:
        for name, target in offered.items():
            owner = self.entries[kind].setdefault(name, Entry(plugin, target))
            if owner != Entry(plugin, target):
                self.problems.append(
                    f"The plugin '{plugin}' offers the {kind} '{name}', which '{owner.plugin}' "
                    "already has. It is ignored; give it another name."
                )

    def load(self, kind: str, name: str) -> Any:
        if name not in self.entries[kind]:
            raise InputError(
                " ".join([str(unknown(kind, name, self.entries[kind])), *self.problems])
            )
        target = self.entries[kind][name].target
        try:
            return pkgutil.resolve_name(target) if isinstance(target, str) else target
        except Exception as error:
            raise NotInstalled(f"The {kind} '{name}' cannot be loaded: {error}") from error

    def build(self, kind: str, name: str, **parameters: Any) -> Any:
        target = self.load(kind, name)
        known = defaults(target)
        for key, value in parameters.items():
            if key not in known:
                raise unknown(f"parameter of the {kind} '{name}':", key, known)
            check_type(f"{key_prefix(kind, name)}.{key}", value, known[key])
        return _checked(target(**parameters))

    def instance(self, kind: str, given: Any) -> Any:
        """A plugin from its name, its class or itself, with its settings checked."""
        if isinstance(given, str):
            return self.build(kind, given)
        return _checked(given() if isinstance(given, type) else given)


def _checked(plugin: Any) -> Any:
    if isinstance(plugin, Configurable):  # A data set is a plain function.
        plugin.check_settings()
    return plugin


@cache
def registry() -> Registry:
    return Registry()


def defaults(target: Any) -> dict[str, Any]:
    """The named parameters of a class or function, with None where there is no default."""
    return {
        name: None if parameter.default is parameter.empty else parameter.default
        for name, parameter in parameters_of(target).items()
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    }


def check_type(key: str, value: Any, default: Any) -> None:
    """A setting whose default is a switch or a number must be one too, or None."""
    kinds = [(bool, bool, "true or false"), (int, numbers.Integral, "a whole number")]
    for kind, accepted, words in [*kinds, (float, numbers.Real, "a number")]:
        if isinstance(default, kind):
            if value is not None and not isinstance(value, accepted):
                raise InputError(f"{key} is {value!r}. Give {words}.")
            return


def nuisance_learner(name: str, **parameters: Any) -> Any:
    """A learner for `Sample.from_frame(..., nuisance=...)`, by its registered name."""
    return registry().build("nuisance", name, **parameters)
