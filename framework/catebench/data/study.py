"""A data set as a plugin hands it over: a frame, the roles of its columns, and its labels."""

import warnings
from collections import Counter
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from catebench.core.errors import InputError, require_choice, unknown
from catebench.core.fingerprint import fingerprint
from catebench.data.columns import Names, as_numbers, find_column, find_columns, listed
from catebench.data.conditions import condition_columns, satisfied
from catebench.data.roles import find_covariates, find_roles, outcome_columns
from catebench.data.sample import RowsLeftOut, Sample
from catebench.data.validation import check_complete
from catebench.stats.strata import check_rule


@dataclass(frozen=True, eq=False)
class Study:
    """Every field but `frame` is also a key of the config, as `data.FIELD`."""

    frame: pd.DataFrame = field(repr=False)
    outcome: Names | None = None  # The analyses are of the first; a joint table has them all.
    treatment: str | None = None
    covariates: Names | None = None
    cluster: str | None = None
    weight: str | None = None
    propensity: str | float | None = None
    truth: str | None = None
    treated: Any = None
    control: Any = None
    sets: dict[str, Names] = field(default_factory=dict)
    strata: dict[str, Any] = field(default_factory=dict)  # a covariate's rule; see stats.strata
    key_controls: Names = ()  # those that the stepwise logit starts from
    subgroups: dict[str, str] = field(default_factory=dict)  # a name's condition
    lines: dict[str, str | float] = field(default_factory=dict)  # outcome levels to mark
    outcome_label: str | None = None  # with its unit, for axes
    title: str = ""
    synthetic: bool = False
    blocks: Names | None = None
    skip_checks: Names = ()
    arms: Any = None  # the treated arms to compare with `control`, or "all"
    instrument: str | None = None
    curves: Names | None = None  # the covariates along which to draw the effect
    better: str = "higher"  # which way the outcome is good
    labels: dict[Any, str] = field(default_factory=dict)  # a column's name for readers
    # Other ways to define the treatment: a name's condition.
    definitions: dict[str, str] = field(default_factory=dict)
    caveats: Names = ()  # sentences for the report's first screen

    def __post_init__(self) -> None:
        for key in ("sets", "strata", "subgroups", "lines", "labels", "definitions"):
            if not isinstance(getattr(self, key), dict):
                raise InputError(f"data.{key} takes named entries, as in data.{key}.NAME=VALUE.")
        require_choice("data.better", self.better, ["higher", "lower"])

    @cached_property
    def roles(self) -> dict[str, Any]:
        for key in ("outcome", "treatment", "covariates"):
            if getattr(self, key) is None or not listed(self.outcome):
                example = "[age,earn*] or all" if key == "covariates" else "COLUMN"
                raise InputError(f"data.{key} is required. Add data.{key}={example}.")
        keys = ("outcome", "treatment", "cluster", "weight", "propensity", "truth", "blocks")
        return find_roles(self.frame, {key: getattr(self, key) for key in (*keys, "instrument")})

    @cached_property
    def covariate_sets(self) -> dict[str, list[Any]]:
        """The named sets, and `all`: the covariates together with every set."""
        declared = find_covariates(self.frame, self.covariates or [], "data.covariates", self.roles)
        sets = {
            str(name): find_covariates(self.frame, names, f"data.sets.{name}", self.roles)
            for name, names in self.sets.items()
        }
        every = [*declared, *(column for columns in sets.values() for column in columns)]
        return {**sets, "all": list(dict.fromkeys(every))}

    def covariate_set(self, name: str) -> list[Any]:
        if not self.covariate_sets.get(name, True):
            raise InputError(f"The covariate set '{name}' is empty. Name at least one column.")
        if name not in self.covariate_sets:
            raise unknown("covariate set", name, self.covariate_sets)
        return self.covariate_sets[name]

    @cached_property
    def sample(self) -> Sample:
        """The sample over all covariates. Building it checks everything that was declared."""
        sample = self.sample_of(self.roles["outcome"])
        self.true_effects(sample)
        _ = (
            self.line_values,
            self._subgroups,
            self.other_treatments,
            self._names,
            self.curve_columns(sample),
            self.other_samples,
        )
        return sample

    @cached_property
    def other_samples(self) -> dict[Any, Sample]:
        """One for each further outcome, of the rows that have it."""
        samples = {}
        for name in outcome_columns(self.roles)[1:]:
            try:
                samples[name] = self.sample_of(name)
            except InputError as error:
                raise InputError(f"With the outcome '{name}': {error.args[0]}") from None
        return samples

    def sample_of(self, outcome: Any) -> Sample:
        roles, covariates = self.roles, self.covariate_set("all")
        strata = {}
        for name, rule in self.strata.items():
            column = name if name == "propensity" else find_column(covariates, name, "stratum")
            strata[column] = check_rule(name, rule)
        with warnings.catch_warnings(action="ignore", category=RowsLeftOut):
            sample = Sample.from_frame(
                self.frame,
                outcome,
                roles["treatment"],
                covariates,
                cluster=roles.get("cluster"),
                weight=roles.get("weight"),
                propensity=str(roles["propensity"]) if "propensity" in roles else self.propensity,
                treated=self.treated,
                control=self.control,
                arms=self.arms,
                instrument=roles.get("instrument"),
                blocks=self.blocks,
                strata=strata,
                skip_checks=self.skip_checks,
            )
        kept = find_columns(sample.controls, self.key_controls, "data.key_controls", {})
        return sample.refitted(key_controls=tuple(kept))

    def curve_columns(self, sample: Sample) -> list[Any]:
        columns = [
            find_column(sample.controls, c, "covariate in data.curves:")
            for c in listed(self.curves)
        ]
        for covariate in sample.control_schema.select(columns).covariates:
            if covariate.levels:
                raise InputError(
                    f"'{covariate.name}' is a category, and data.curves takes numbers. For its "
                    f"levels' effects, add data.strata.{covariate.name}=levels."
                )
        return list(dict.fromkeys(columns))

    def true_effects(self, sample: Sample) -> np.ndarray | None:
        if self.truth is None:
            return None
        truth = as_numbers(self.frame[self.roles["truth"]], "truth")[sample.rows]
        check_complete(truth, "truth", self.truth)
        return truth

    def subgroup(self, name: str, sample: Sample) -> np.ndarray:
        """Which rows of a sample from this study are in a subgroup."""
        return self._subgroups[name][sample.rows]

    def baseline_subgroups(self, sample: Sample) -> dict[str, np.ndarray]:
        """The subgroups that treatment cannot have moved anyone into, as rows of a sample."""
        later = {
            *outcome_columns(self.roles),
            self.roles["treatment"],
            self.roles.get("instrument"),
        }
        return {
            name: self.subgroup(name, sample)
            for name, condition in self.subgroups.items()
            if later.isdisjoint(condition_columns(self.frame, str(condition)))
        }

    @cached_property
    def line_values(self) -> dict[str, np.ndarray]:
        """Each reference line's value in every row of the frame."""
        values = {}
        for name, line in self.lines.items():
            if isinstance(line, str):
                column = find_column(self.frame.columns, line, f"column in data.lines.{name}:")
                values[name] = as_numbers(self.frame[column], "line")
            else:
                values[name] = np.full(len(self.frame), float(line))
        return values

    @property
    def label(self) -> str:
        """The first outcome's name for readers."""
        return self.outcome_label or self.name_of(self.roles["outcome"])

    def name_of(self, column: Any) -> str:
        """A column's name for readers."""
        return self._names.get(column, str(column))

    @cached_property
    def _names(self) -> dict[Any, str]:
        """Columns that share a label are told apart by their own names."""
        names = {column: str(column) for column in self.frame.columns}
        for name, text in self.labels.items():
            column = name if name in names else find_column(names, name, "column in data.labels:")
            names[column] = " ".join(str(text or "").split()) or names[column]
        counts = Counter(names.values())
        return {c: t if counts[t] == 1 or t == str(c) else f"{t} ({c})" for c, t in names.items()}

    @property
    def sign(self) -> int:
        """What turns an effect into a gain."""
        return 1 if self.better == "higher" else -1

    @cached_property
    def key(self) -> str:
        """A hash of all that a result can depend on."""
        sample = self.sample
        described = (
            [getattr(self, one.name) for one in fields(self)[1:]],
            len(self.frame),
            *self.line_values.values(),
            *self._subgroups.values(),
            *self.other_treatments.values(),
            *(other.data_hash for other in self.other_samples.values()),
        )
        return fingerprint(sample.data_hash, sample.rows, self.true_effects(sample), *described)

    @cached_property
    def other_treatments(self) -> dict[str, np.ndarray]:
        """Which rows of the frame are treated under each of the `definitions`."""
        return {name: satisfied(self.frame, str(text)) for name, text in self.definitions.items()}

    @cached_property
    def _subgroups(self) -> dict[str, np.ndarray]:
        return {name: satisfied(self.frame, str(text)) for name, text in self.subgroups.items()}
