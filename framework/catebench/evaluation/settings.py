"""A cell's settings as plain values: what is stored with a run, and names its folder."""

import copy
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce
from operator import getitem
from pathlib import Path
from typing import Any

from catebench.contracts.design import Design
from catebench.core.errors import InputError
from catebench.core.fingerprint import fingerprint
from catebench.core.paths import located
from catebench.core.registry import LISTED, key_prefix
from catebench.core.sources import own_code, package_code
from catebench.data.study import Study
from catebench.evaluation import building
from catebench.evaluation.building import Section
from catebench.evaluation.cell import Cell

GROUPS = ("data", "estimator", "nuisance", "design")  # a cell has one plugin of each
COUNTS = ("replications", "splits", "bootstrap")  # more of these only make a run more precise


@dataclass(frozen=True, eq=False)
class CellSettings:
    """A plugin's section holds its `name` and every parameter. `data` is None where unused.

    `given` holds what Python handed over as an object, under `data`, `estimator`, `nuisance`,
    `design`, `analysis.NAME` or `measure.NAME`. All else is built from its section.
    `shown` holds what to store in place of a setting that came from the environment, by its key.
    A tuned cell's `values` list the keys that were chosen for it under `tuned`.
    """

    values: dict[str, Any]
    given: Mapping[str, Any] = field(default_factory=dict)
    shown: Mapping[str, Any] = field(default_factory=dict)

    def __getitem__(self, key: str) -> Any:
        return self.values[key]

    @property
    def study(self) -> Study | None:
        return self["data"] and (self.given.get("data") or building.load_study(self["data"]))

    @property
    def design(self) -> Design:
        return self.given.get("design") or building.design_of(self["design"])

    @property
    def is_monte_carlo(self) -> bool:
        return bool(self.design.is_monte_carlo)

    def cell(self, **extras: Any) -> Cell:
        built = {
            prefix: self.given[prefix] if prefix in self.given else building.build(kind, section)
            for prefix, (kind, section) in self._sections().items()
            if kind != "data"
        }
        plain = ("covariates", "seed", *COUNTS, "refit", "refit_trees", "store_predictions")
        return Cell(
            self.study,
            built["design"],
            built["estimator"],
            learner=built["nuisance"],
            analyses=[built[f"analysis.{name}"] for name in self["analyses"]],
            measures=[built[f"measure.{name}"] for name in self["measures"]],
            **{key: self[key] for key in plain},
            **extras,
        )

    def check(self) -> None:
        """Refuse a bad setting of any plugin, and bad data."""
        for prefix, (kind, section) in self._sections().items():
            if prefix not in self.given:
                building.checked_key(kind, section)
            elif kind != "data":
                self.given[prefix].check_settings()
        _ = (study := self.study) and study.sample

    def sources(self) -> str:
        """A hash of the data and the code as this process has read them."""
        data = self._part_keys().get("data")
        return fingerprint(data, own_code(fits_only=False), *map(package_code, self.modules))

    @property
    def modules(self) -> list[str]:
        """Those that define its plugins."""
        return [
            type(self.given[prefix]).__module__
            if prefix in self.given
            else building.module_of(kind, section["name"])
            for prefix, (kind, section) in self._sections().items()
            if kind != "data"
        ]

    def as_experiment(self) -> dict[str, Any]:
        """The settings in the form of an experiment file, which runs this cell again."""
        own = ("label", "tuned")
        values = {k: v for k, v in self.values.items() if v is not None and k not in own}
        if not self.is_monte_carlo:
            del values["replications"]  # Given again, it would set `splits`.
        values = self.overlaid(escaped(values), self.shown)
        groups = [key for key in GROUPS if key in values]
        return {"defaults": [{f"override /{key}": values[key]["name"]} for key in groups], **values}

    @staticmethod
    def overlaid(values: dict[str, Any], by_key: Mapping[str, Any]) -> dict[str, Any]:
        values = copy.deepcopy(values) if by_key else values
        for key, text in by_key.items():
            *parents, last = key.split(".")
            reduce(getitem, parents, values)[last] = text
        return values

    def masked(self, text: str) -> str:
        """A message or a title, without the texts and file names that the environment gave."""
        for key, shown in self.shown.items():
            if isinstance(value := self.flat[key], str):
                for secret in {value, Path(value).name} - {""}:
                    text = text if secret in str(shown) else text.replace(secret, str(shown))
        return text

    @cached_property
    def flat(self) -> dict[str, Any]:
        """By the keys of the command line."""
        flat = {}
        for key, value in flatten(self.values).items():
            group, _, rest = key.partition(".")
            flat[group if rest == "name" else key] = value
        return flat

    @property
    def counts(self) -> dict[str, int | None]:
        return {key: self[key] for key in COUNTS}

    @cached_property
    def folder(self) -> str:
        """The same for other counts; any other setting gives another name."""
        words = [self["estimator"]["name"], self["covariates"], self["design"]["name"]]
        readable = re.sub(r"[^A-Za-z0-9_-]+", "_", "-".join(words))[:80]
        ignored = (*COUNTS, "estimator.n_jobs", "store_predictions", *self.values.get("tuned", ()))
        return f"{readable}-{self._hash([key for key in self.flat if key not in ignored])[:8]}"

    @cached_property
    def key(self) -> str:
        """Changes with the settings, the data and the code."""
        return fingerprint(self.folder, own_code(fits_only=False), self.counts, self._part_keys())

    @cached_property
    def data_settings(self) -> str:
        """The same for runs that ask for the same data, whatever the file holds by now."""
        return self._hash([k for k in self.flat if k.startswith("data") and k != "data.frame"])

    @cached_property
    def contest(self) -> str:
        """The same for cells that are meant to be judged on the same draws."""
        # Scores and trimming depend on the nuisances; a planted truth does not.
        groups = ("design", "seed", "replications", *(() if self.is_monte_carlo else ["nuisance"]))
        data = (study := self.study) and study.sample.data_hash
        return fingerprint(data, self._hash([key for key in self.flat if key.startswith(groups)]))

    def _part_keys(self) -> dict[str, str]:
        return {
            prefix: building.key_of(self.given[prefix])
            if prefix in self.given
            else building.checked_key(kind, section)
            for prefix, (kind, section) in self._sections().items()
        }

    def _sections(self) -> dict[str, tuple[str, Section]]:
        """The data come last, because a plugin's settings are quicker to check."""
        sections = {kind: (kind, self[kind]) for kind in GROUPS[1:]}
        for kind, plural in LISTED.items():
            for name in self[plural]:
                sections[key_prefix(kind, name)] = kind, {"name": name, **self[kind][name]}
        return sections | ({"data": ("data", self["data"])} if self["data"] else {})

    def _hash(self, keys: list[str]) -> str:
        """Of some settings. One that is null counts as absent, so a new option moves no folder."""
        chosen = {key: self.flat[key] for key in keys if self.flat[key] is not None}
        for key in chosen.keys() & {"data.path", "data.study"}:
            chosen[key] = located(str(chosen[key]))
        return fingerprint(json.dumps(chosen, sort_keys=True))


def escaped(value: Any) -> Any:
    """With every text written so that Hydra reads it as text, and not as an interpolation."""
    if isinstance(value, dict):
        return {key: escaped(item) for key, item in value.items()}
    if isinstance(value, list):
        return [escaped(item) for item in value]
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", value) if isinstance(value, str) else value


def unescaped(value: Any) -> Any:
    """The reverse of `escaped`. A real interpolation needs Hydra, and is refused."""
    if isinstance(value, dict):
        return {key: unescaped(item) for key, item in value.items()}
    if isinstance(value, list):
        return [unescaped(item) for item in value]
    if not isinstance(value, str):
        return value
    text = re.sub(r"(\\*)\1\\\$\{", r"\1${", value)
    if escaped(text) != value:
        raise InputError(f"The setting '{value}' is an interpolation. Use the catebench command.")
    return text


def flatten(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        is_section = isinstance(value, dict)
        flat |= flatten(value, f"{prefix}{key}.") if is_section else {f"{prefix}{key}": value}
    return flat
