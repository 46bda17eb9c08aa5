"""A cell's settings as plain values, and the objects that they stand for."""

import inspect
import json
import re
from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache
from typing import Any, Self

from catebench import CateEstimator, Sample, Study
from catebench.core.errors import InputError, NotInstalled, Unsupported
from catebench.core.fingerprint import fingerprint
from catebench.core.registry import defaults, registry
from catebench.core.sources import own_code
from catebench.evaluation.cell import Cell

GROUPS = ("data", "estimator", "nuisance", "design")  # a cell has one plugin of each
COUNTS = ("replications", "splits", "bootstrap")
STUDY_KEYS = [field.name for field in fields(Study) if field.name != "frame"]
# What a built-in data set declares for one choice of a role does not hold for another.
_DEPENDENT: dict[str, dict[str, Any]] = {
    "covariates": {"sets": {}, "strata": {}, "key_controls": ()},
    "outcome": {"outcome_label": None, "subgroups": {}, "lines": {}, "truth": None},
    "treatment": {"propensity": None, "truth": None, "blocks": None},
}


@dataclass(frozen=True, eq=False)
class CellConfig:
    """A plugin's section holds its `name` and every parameter. `data` is None where unused."""

    values: dict[str, Any]

    def __getitem__(self, key: str) -> Any:
        return self.values[key]

    @property
    def study(self) -> Study | None:
        return load_study(self["data"])

    def cell(self, **extras: Any) -> Cell:
        plain = ("covariates", "seed", *COUNTS, "refit", "refit_trees")
        analyses = [{"name": name, **self["analysis"][name]} for name in self["analyses"]]
        return Cell(
            self.study,
            build("design", self["design"]),
            _estimator(self["estimator"]),
            learner=build("nuisance", self["nuisance"]),
            analyses=[build("analysis", section) for section in analyses],
            **{key: self[key] for key in plain},
            **extras,
        )

    def as_experiment(self) -> dict[str, Any]:
        """The settings in the form of an experiment file, which runs this cell again."""
        values = {key: value for key, value in self.values.items() if value is not None}
        if not registry().load("design", self["design"]["name"]).is_monte_carlo:
            del values["replications"]  # Given again, it would set `splits`.
        groups = [key for key in GROUPS if key in values]
        return {"defaults": [{f"override /{key}": values[key]["name"]} for key in groups], **values}

    @cached_property
    def flat(self) -> dict[str, Any]:
        """By the keys of the command line."""
        flat = {}
        for key, value in _flatten(self.values).items():
            group, _, rest = key.partition(".")
            flat[group if rest == "name" else key] = value
        return flat

    @cached_property
    def folder(self) -> str:
        """More replications or draws replace a run; any other setting makes a new one."""
        words = [self["estimator"]["name"], self["covariates"], self["design"]["name"]]
        readable = re.sub(r"[^A-Za-z0-9_-]+", "_", "-".join(words))[:80]
        return f"{readable}-{self._hash_without(*COUNTS)[:8]}"

    @cached_property
    def identity(self) -> str:
        """The folder's settings, together with the data and the code."""
        cell = self.cell()
        plugins = [cell.design, cell.estimator, cell.learner, *cell.analyses]
        data = cell.study and cell.study.key
        return fingerprint(self.folder, data, own_code(False), *plugins)

    @cached_property
    def key(self) -> str:
        return fingerprint(self.identity, *(self[key] for key in COUNTS))

    @cached_property
    def contest(self) -> str:
        """The same for cells that are judged on the same draws, against the same target."""
        shared = [self[key] for key in ("data", "design", "seed", "replications")]
        # Scores and trimming depend on the nuisances; a planted truth does not.
        is_planted = registry().load("design", self["design"]["name"]).is_monte_carlo
        return fingerprint(_canonical([*shared, None if is_planted else self["nuisance"]]))

    def _hash_without(self, *keys: str) -> str:
        ignored = (*keys, "estimator.n_jobs")
        return fingerprint(_canonical({k: v for k, v in self.flat.items() if k not in ignored}))


def accepted_keys(kind: str, name: str) -> dict[str, Any]:
    """A plugin's parameters with their defaults."""
    try:
        return defaults(registry().load(kind, name))
    except NotInstalled:
        if kind != "estimator":
            raise
        return {}


def build(kind: str, section: dict[str, Any]) -> Any:
    parameters = {key: value for key, value in section.items() if key != "name"}
    return registry().build(kind, section["name"], **parameters)


class _Unusable(CateEstimator):
    """Stands in for an estimator that cannot be built, so that only its own cells are lost."""

    def __init__(self, error: Exception) -> None:
        self.error = error

    def fit(self, sample: Sample) -> Self:
        raise self.error


def _estimator(section: dict[str, Any]) -> CateEstimator:
    try:
        estimator = build("estimator", section)
        if not isinstance(estimator, CateEstimator):
            raise TypeError("it must subclass catebench.CateEstimator")
        return estimator.clone()
    except NotInstalled as error:
        return _Unusable(Unsupported(str(error)))
    except InputError:
        raise
    except Exception as error:
        return _Unusable(InputError(f"'{section['name']}' cannot be built: {error}"))


def load_study(section: dict[str, Any] | None) -> Study | None:
    return None if section is None else _load_study(json.dumps(section))


@lru_cache(maxsize=4)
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
            study = replace(study, **{k: v for k, v in dependent.items() if k in STUDY_KEYS})
    changed = replace(study, **changes)
    return replace(changed, sets=study.sets | changed.sets)


def _flatten(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        is_section = isinstance(value, dict)
        flat |= _flatten(value, f"{prefix}{key}.") if is_section else {f"{prefix}{key}": value}
    return flat


def _canonical(values: Any) -> str:
    return json.dumps(values, sort_keys=True, default=repr)
