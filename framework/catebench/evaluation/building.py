"""From a section of the settings to the plugin or the study that it stands for, and back."""

import inspect
import json
from collections.abc import Mapping
from dataclasses import fields, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from catebench.contracts.design import Design
from catebench.contracts.estimator import CateEstimator
from catebench.core.configurable import Configurable
from catebench.core.errors import InputError, NotInstalled, Unsupported
from catebench.core.fingerprint import fingerprint
from catebench.core.registry import defaults, registry
from catebench.data.sample import Sample
from catebench.data.study import Study

Section = dict[str, Any]  # a plugin's `name` and its parameters

STUDY_KEYS = [field.name for field in fields(Study) if field.name != "frame"]
# What a built-in data set declares for one choice of a role does not hold for another.
_DEPENDENT: dict[str, dict[str, Any]] = {
    "covariates": {"sets": {}, "strata": {}, "key_controls": (), "curves": None},
    "outcome": {"outcome_label": None, "subgroups": {}, "lines": {}, "truth": None}
    | {"better": "higher"},
    "treatment": {"propensity": None, "truth": None, "blocks": None, "instrument": None}
    | {"definitions": {}, "caveats": ()},
}


def build(kind: str, section: Section) -> Any:
    if kind == "estimator":
        return _estimator(section)
    return _registered(kind, section)


def load_study(section: Section) -> Study:
    return _load_study(json.dumps(section))


def design_of(section: Section) -> Design:
    """For its tags. A design that reads files counts them once for all cells."""
    return _design_of(json.dumps(section))


def checked_key(kind: str, section: Section) -> str:
    """The hash of a section's plugin or study, whose settings have passed their checks."""
    return _checked_key(kind, json.dumps(section))


def key_of(built: Any) -> str:
    if isinstance(built, Study):
        # An analysis or a design may read any row and any column of the frame.
        columns = (
            column.to_numpy()
            if isinstance(column.dtype, np.dtype) and column.dtype != object
            else pd.util.hash_array(column.astype(str).to_numpy(object))
            for _, column in built.frame.items()
        )
        return fingerprint(built.key, list(built.frame.columns), *map(fingerprint, columns))
    return fingerprint(built)


def forget() -> None:
    """Read the data and the plugins' files again when they are next needed."""
    _load_study.cache_clear()
    _checked_key.cache_clear()
    _design_of.cache_clear()


def name_of(kind: str, plugin: object) -> str:
    """The name that a plugin's class is registered under, or else the class's own."""
    cls = type(plugin)
    for name, entry in registry().entries[kind].items():
        if entry.target in (cls, f"{cls.__module__}:{cls.__qualname__}"):
            return name
    return cls.__name__


def module_of(kind: str, name: str) -> str:
    target = registry().entries[kind][name].target
    return target.partition(":")[0] if isinstance(target, str) else target.__module__


def section_of(kind: str, plugin: Configurable) -> Section:
    """As on the command line, a default that is no plain value is left to the plugin."""
    usual = defaults(type(plugin))
    settings = {
        key: plain(value)
        for key, value in plugin.get_params().items()
        if is_plain(value) or fingerprint(value) != fingerprint(usual.get(key))
    }
    return {"name": name_of(kind, plugin), **settings}


def is_plain(value: Any) -> bool:
    return value is None or isinstance(value, str | int | float | list | dict)


def plain(value: Any) -> Any:
    """A value that YAML can hold. Any other object becomes its class's name and its hash."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or type(value) in (str, int, float, bool):
        return value
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range | pd.Index) or _is_text_array(value):
        return [plain(item) for item in value]
    return f"<{type(value).__name__} {fingerprint(value)[:8]}>"


def _is_text_array(value: Any) -> bool:
    """An array of numbers may be row-level data, so only one of names is spelt out."""
    is_array = isinstance(value, np.ndarray) and value.ndim == 1
    return is_array and all(isinstance(item, str) for item in value)


@cache
def _checked_key(kind: str, text: str) -> str:
    return key_of(_load_study(text) if kind == "data" else build(kind, json.loads(text)))


@lru_cache(maxsize=64)
def _design_of(text: str) -> Design:
    return build("design", json.loads(text))


def _registered(kind: str, section: Section) -> Any:
    parameters = {key: value for key, value in section.items() if key != "name"}
    return registry().build(kind, section["name"], **parameters)


class _Unusable(CateEstimator):
    """Stands in for an estimator that cannot be built, so that only its own cells are lost."""

    def __init__(self, reason: str, is_installed: bool) -> None:
        self.reason, self.is_installed = reason, is_installed

    def fit(self, sample: Sample) -> Self:
        raise (InputError if self.is_installed else Unsupported)(self.reason)


def _estimator(section: Section) -> CateEstimator:
    try:
        estimator = _registered("estimator", section)
        if not isinstance(estimator, CateEstimator):
            raise TypeError("it must subclass catebench.CateEstimator")
        return estimator.clone()
    except NotInstalled as error:
        return _Unusable(error.args[0], is_installed=False)
    except InputError:
        raise
    except Exception as error:
        return _Unusable(f"'{section['name']}' cannot be built: {error}", is_installed=True)


@lru_cache(maxsize=8)
def _load_study(text: str) -> Study:
    section = json.loads(text)
    loader = registry().load("data", section["name"])
    own = {key: value for key, value in section.items() if key in ("name", *defaults(loader))}
    changes = {key: value for key, value in section.items() if key not in own}
    if inspect.getfullargspec(loader).varkw:
        return loader(**{key: value for key, value in section.items() if key != "name"})
    study = build("data", own)
    for key, dependent in _DEPENDENT.items():
        if key in changes:
            study = replace(study, **dependent)
    changed = replace(study, **changes)
    return replace(changed, sets=study.sets | changed.sets, labels=study.labels | changed.labels)
