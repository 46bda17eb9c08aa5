"""The scikit-learn convention that all plugin classes follow, without importing scikit-learn."""

import copy
import inspect
from annotationlib import Format
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, Self

from catebench.core.errors import unknown


def parameters_of(target: Any) -> Mapping[str, inspect.Parameter]:
    """Of a class or function, whose annotations may name what only a type checker imports."""
    return inspect.signature(target, annotation_format=Format.FORWARDREF).parameters


@cache
def _names_of(cls: type) -> tuple[str, ...]:
    return tuple(parameters_of(cls))


class Configurable:
    """The constructor only stores its parameters, each under its own name."""

    def check_settings(self) -> None:
        """Raise `InputError` for a parameter that cannot work. This is called before any fit."""

    def input_files(self) -> list[str | Path]:
        """Files that this plugin reads, so that a change to one is fitted anew.

        Files that Python opens, and those that a setting names, are found anyway.
        """
        return []

    def get_params(self, deep: bool = False) -> dict[str, Any]:
        cls: type = type(self)
        return {name: getattr(self, name) for name in _names_of(cls)}

    def set_params(self, **parameters: Any) -> Self:
        for name, value in parameters.items():
            if name not in self.get_params():
                raise unknown("parameter", name, self.get_params())
            setattr(self, name, value)
        return self

    def clone(self, **changes: Any) -> Self:
        """An unfitted copy. Of `changes`, only those that the constructor takes are applied."""
        parameters = copy.deepcopy(self.get_params())
        return type(self)(**{name: changes.get(name, old) for name, old in parameters.items()})

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name, value in self.get_params().items())
        return f"{type(self).__name__}({settings})"
