"""From the arguments of `analyse` and `compare` to the settings that the command would have."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from catebench.contracts.analysis import Analysis
from catebench.contracts.design import Design
from catebench.contracts.estimator import CateEstimator
from catebench.contracts.measure import Measure
from catebench.contracts.nuisance_learner import NuisanceLearner
from catebench.core.errors import InputError, require_choice
from catebench.core.registry import LISTED, key_prefix, registry
from catebench.data.study import Study
from catebench.evaluation.building import name_of, plain
from catebench.evaluation.completing import complete
from catebench.evaluation.settings import CellSettings
from catebench.files.loading import load_study

# The command has these defaults in conf/config.yaml; a test keeps the two equal.
ANALYSES = ("effects", "heterogeneity", "profiles", "subgroups", "curves", "model")
MEASURES = ("pehe", "policy_risk", "inference")
BOOTSTRAP = 199

_BASES = {
    "estimator": CateEstimator,
    "nuisance": NuisanceLearner,
    "design": Design,
    "analysis": Analysis,
    "measure": Measure,
}
_WITHOUT_CONTROLS = "covariates"  # the name of the covariate set that leaves the controls out


class Arguments:
    """What the cells of one call share. The data are read once, after the plugins are checked."""

    def __init__(
        self, design: Any, nuisance: Any, analyses: Any, measures: Any, counts: dict[str, Any]
    ) -> None:
        self._given: dict[str, Any] = {}
        self._config = {key: plain(value) for key, value in counts.items()}
        self._config |= {"data": {"name": "file"}}
        self._has_controls = self._is_frame = False
        for kind, chosen in [("design", design), ("nuisance", nuisance)]:
            name, self._given[kind] = _plugin(kind, chosen)
            self._config[kind] = {"name": name}
        for (kind, plural), several in zip(LISTED.items(), (analyses, measures), strict=True):
            self._config |= {kind: {}, plural: []}
            for chosen in listed(several):
                name, built = _plugin(kind, chosen)
                if name in self._config[plural]:
                    raise InputError(f"{plural} has '{name}' twice. Name each {kind} once.")
                self._config[plural].append(name)
                self._given[key_prefix(kind, name)] = built

    def read(self, frame: Any, controls: Any, keys: Mapping[str, Any]) -> None:
        if not self._given["design"].uses_data:
            return
        for key, value in keys.items():
            if isinstance(value, pd.Series | pd.DataFrame):
                raise InputError(f"{key} takes the names of columns, not their values.")
        keys = {
            key: value.tolist() if isinstance(value, pd.Index | np.ndarray) else value
            for key, value in keys.items()
            if value is not None
        }
        if frame is None and "study" not in keys:
            raise InputError("frame is None. Give a data frame or a path, or a synthetic design.")
        self._has_controls = bool(listed(controls))
        if self._has_controls:
            study = _with_controls(frame, listed(controls), keys)
            keys |= {"covariates": study.covariates, "sets": study.sets}
        else:
            study = load_study(frame, **keys)
        self._given["data"] = study
        self._config["data"] |= plain(keys)
        if isinstance(frame, str | Path):
            self._config["data"]["path"] = str(frame)
        self._is_frame = not isinstance(frame, str | Path | None)

    def covariate_sets(self, wanted: Any) -> list[str]:
        study = self._given.get("data")
        if study is None:
            return ["all"]
        names = [str(name) for name in listed(wanted)]
        if names == ["each"]:
            names = [name for name in map(str, study.sets) if name != _WITHOUT_CONTROLS] or ["all"]
        if self._has_controls:
            names = [_WITHOUT_CONTROLS if name == "all" else name for name in names]
        for name in names:
            study.covariate_set(name)
        return list(dict.fromkeys(names))

    def settings(self, estimator: Any, covariates: str, label: str | None = None) -> CellSettings:
        name, built = _plugin("estimator", estimator)
        given = self._given | {"estimator": built}
        values = complete(self._config | {"estimator": {"name": name}}, given)
        if values["data"] and self._is_frame:
            values["data"]["frame"] = given["data"].sample.data_hash[:8]
        if label not in (None, name):
            values["label"] = label
        settings = CellSettings(values | {"covariates": covariates}, given)
        settings.check()
        return settings


def plugin(kind: str, name: str, **settings: Any) -> Any:
    """A registered analysis, design or other plugin, with settings of your own.

    Args:
        kind: `analysis`, `design`, `estimator`, `measure` or `nuisance`.
        name: Its name in `catebench list`.
        **settings: Its settings, which `catebench list NAME` shows.

    Returns:
        The plugin, for the argument of that kind in `analyse` or `compare`.
    """
    require_choice("kind", kind, _BASES)
    return registry().build(kind, name, **settings)


def listed(value: Any) -> list[Any]:
    """One name or object may stand for a list of one."""
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _plugin(kind: str, chosen: Any) -> tuple[str, Any]:
    base = _BASES[kind]
    is_class = isinstance(chosen, type) and issubclass(chosen, base)
    if not (is_class or isinstance(chosen, str | base)):
        raise InputError(
            f"The {kind} is a {type(chosen).__name__}. Give a name, or a catebench.{base.__name__}."
        )
    plugin = registry().instance(kind, chosen)
    # A copy, so that a later change to the caller's object cannot alter a result's model or folder.
    return chosen if isinstance(chosen, str) else name_of(kind, plugin), plugin.clone()


def _with_controls(frame: Any, controls: list[Any], keys: dict[str, Any]) -> Study:
    """The nuisances adjust for every set, so a set of the other columns leaves out the controls."""
    sets = dict(keys.get("sets", {}))
    if _WITHOUT_CONTROLS in sets or "controls" in sets:
        raise InputError("With controls, no set may be named 'covariates' or 'controls'.")
    study = load_study(frame, **keys | {"sets": sets | {"controls": controls}})
    found = dict(study.covariate_sets)
    every, adjusted = found.pop("all"), found.pop("controls")
    named = [*listed(study.covariates), *(name for names in found.values() for name in names)]
    varying = [column for column in every if column in named or column not in adjusted]
    return replace(study, covariates=every, sets=found | {_WITHOUT_CONTROLS: varying})
