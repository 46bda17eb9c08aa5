"""The data that an estimator sees."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from catebench.core.cache import Cache
from catebench.core.errors import InputError
from catebench.core.fingerprint import fingerprint
from catebench.core.parallel import threads
from catebench.core.randomness import cluster_folds, generator
from catebench.core.registry import nuisance_learner
from catebench.data import validation
from catebench.data.columns import Names, as_numbers, as_treatment, find_columns
from catebench.data.roles import find_roles, kept_rows, known_propensities
from catebench.data.schema import Schema
from catebench.inference.estimate import Estimate
from catebench.stats.logit import log_odds
from catebench.stats.matching import matched_estimate

N_FOLDS = 5
# No row's inverse-propensity weight may exceed this multiple of its arm's under random assignment.
MAX_RELATIVE_WEIGHT = 25


def propensity_bounds(treated_share: float) -> tuple[float, float]:
    return treated_share / MAX_RELATIVE_WEIGHT, 1 - (1 - treated_share) / MAX_RELATIVE_WEIGHT


class RowsLeftOut(UserWarning):
    """Some rows of a frame are not in the sample."""


@dataclass(frozen=True, eq=False, repr=False)
class Sample:
    """Frozen, validated, and without the truth. Build one with `from_frame`.

    Weights have mean 1, and clusters are numbered from 0; by default each row is its own cluster.
    """

    controls: pd.DataFrame  # what the nuisances adjust for; it contains `x`
    controls_hash: str  # of the table that `from_frame` built; `rows` tells its subsets apart
    control_schema: Schema
    schema: Schema  # of `x`
    treatment: np.ndarray
    outcome: np.ndarray
    weight: np.ndarray
    cluster: np.ndarray
    rows: np.ndarray  # each row's position in the frame that it came from
    known_propensity: np.ndarray | None = None
    block: np.ndarray | None = None  # each row's block, where treated shares differ by block
    strata: Mapping[Any, Any] = field(default_factory=dict)
    key_controls: tuple[Any, ...] = ()  # those that a model of selection must keep
    left_out: Mapping[str, int] = field(default_factory=dict)  # rows, by reason
    seed: int = 0
    learner: Any = field(default_factory=lambda: nuisance_learner("forest"))
    cache: Cache = field(default_factory=Cache)
    # A subset's nuisances, and its positions in the sample that they were fitted on.
    _inherited: tuple["Nuisances", np.ndarray] | None = None

    def __post_init__(self) -> None:
        for name in ("treatment", "outcome", "weight", "cluster", "rows", "known_propensity"):
            if (values := getattr(self, name)) is not None:
                object.__setattr__(self, name, _read_only(values))

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        outcome: str,
        treatment: str,
        covariates: Names,
        controls: Names | None = None,
        cluster: str | None = None,
        weight: str | None = None,
        *,
        propensity: str | float | None = None,
        treated: Any = None,
        control: Any = None,
        strata: Mapping[Any, Any] | None = None,
        nuisance: Any = None,
        seed: int = 0,
    ) -> "Sample":
        """Effects may vary with `covariates`; the nuisances adjust for those and `controls`.

        `propensity` declares a known assignment probability, as a column or a number. Rows
        without an outcome or treatment, or of zero weight, are left out with a warning.
        """
        named = {"outcome": outcome, "treatment": treatment, "cluster": cluster, "weight": weight}
        named["propensity"] = propensity if isinstance(propensity, str) else None
        role = find_roles(frame, named)
        taken = {column: name for name, column in role.items()}
        x_names = find_columns(frame, covariates, "the covariates", taken)
        others = [] if controls is None else find_columns(frame, controls, "the controls", taken)
        control_names = list(dict.fromkeys(others + x_names))
        if not x_names:
            raise InputError("The covariates are empty. Name at least one column.")
        validation.check_size(len(frame), len(control_names))

        d = as_treatment(frame[role["treatment"]], treated, control)
        y = as_numbers(frame[role["outcome"]], "outcome")
        w = np.ones(len(y)) if weight is None else as_numbers(frame[role["weight"]], "weight")
        if count := (w < 0).sum():
            raise InputError(
                f"The weight '{weight}' is negative in {count} of the rows. "
                "Give population weights of zero or more."
            )
        rows, left_out = kept_rows(frame[role["treatment"]].isna().to_numpy(), d, y, w)
        kept, d, y, w = frame.iloc[rows], d[rows], y[rows], w[rows]
        validation.check_complete(w, "weight", weight)
        ids = np.arange(len(rows))
        if cluster is not None:
            validation.check_complete(kept[role["cluster"]], "cluster", cluster)
            ids = pd.factorize(kept[role["cluster"]])[0]
        validation.check_arms(d, ids, treatment, cluster)

        schema = Schema.of(kept[control_names])
        validation.check_size(len(rows), int(np.maximum(schema.levels, 1).sum()))
        table = schema.align(kept[control_names])
        codes = schema.codes(table)
        validation.check_no_copies(schema, codes, {"treatment": d, "outcome": y})
        if left_out:
            counts = ", ".join(f"{count:,} {reason}" for reason, count in left_out.items())
            warnings.warn(f"Rows left out: {counts}.", RowsLeftOut, stacklevel=2)
        return cls(
            controls=table,
            controls_hash=fingerprint(schema, codes.T),
            control_schema=schema,
            schema=schema.select(x_names),
            treatment=d,
            outcome=y,
            weight=w / w.mean(),
            cluster=ids,
            rows=rows,
            known_propensity=known_propensities(
                kept, role.get("propensity", propensity), propensity
            ),
            strata=dict(strata or {}),
            left_out=left_out,
            seed=seed,
            learner=nuisance or nuisance_learner("forest"),
        )

    def __len__(self) -> int:
        return len(self.outcome)

    def __repr__(self) -> str:
        counts = f"{len(self):,} rows, {self.n_clusters:,} clusters"
        return f"Sample({counts}, {len(self.schema.names)} covariates)"

    @property
    def x(self) -> pd.DataFrame:
        """The covariates that the effect may vary with: floats and categories, NaN for missing."""
        return self.controls[self.schema.names]

    @property
    def n_clusters(self) -> int:
        return int(self.cluster.max()) + 1

    @property
    def is_clustered(self) -> bool:
        return self.n_clusters < len(self)

    @property
    def is_assigned_by_cluster(self) -> bool:
        treated = np.bincount(self.cluster, self.treatment)
        return bool(((treated == 0) | (treated == np.bincount(self.cluster))).all())

    @property
    def adjusts_for_x_only(self) -> bool:
        return self.schema.names == self.control_schema.names

    @property
    def is_weighted(self) -> bool:
        return bool(np.ptp(self.weight) > 1e-12)

    @property
    def treated_share(self) -> float:
        return float(np.average(self.treatment, weights=self.weight))

    @property
    def is_simple_trial(self) -> bool:
        """Whether assignment was declared random, with one probability for everyone."""
        return self.known_propensity is not None and bool(np.ptp(self.known_propensity) == 0)

    @property
    def raw_propensity(self) -> np.ndarray:
        """The propensity as declared or estimated, before it is bounded."""
        return self._nuisance("propensity")

    @property
    def propensity(self) -> np.ndarray:
        """e(x) = P(D = 1 | controls), kept away from 0 and 1 where it is estimated."""
        return np.clip(self.raw_propensity, *self._source[0].propensity_bounds)

    @cached_property
    def matching_score(self) -> np.ndarray:
        """The log odds of the propensity. It is not bounded, which would tie the extreme rows."""
        return _read_only(log_odds(self.raw_propensity))

    @property
    def outcome_mean(self) -> np.ndarray:
        """m(x) = E[Y | controls]."""
        return self._nuisance("outcome_mean")

    @property
    def outcome_0(self) -> np.ndarray:
        """E[Y | controls, D = 0]."""
        return self._nuisance("outcome_0")

    @property
    def outcome_1(self) -> np.ndarray:
        """E[Y | controls, D = 1]."""
        return self._nuisance("outcome_1")

    @property
    def outcome_within_blocks(self) -> np.ndarray:
        """The outcome less its block's level, for a model that does not adjust for blocks."""
        return self.outcome

    @property
    def arm_weight(self) -> np.ndarray:
        """The weights under which each arm resembles the whole population."""
        return self.weight / np.where(self.treatment, self.propensity, 1 - self.propensity)

    @cached_property
    def dr_score(self) -> np.ndarray:
        """The doubly robust score, whose conditional mean is the CATE."""
        d, e = self.treatment, self.propensity
        residual = self.outcome - np.where(d, self.outcome_1, self.outcome_0)
        return _read_only(self.outcome_1 - self.outcome_0 + (d - e) / (e * (1 - e)) * residual)

    @property
    def residuals(self) -> tuple[np.ndarray, np.ndarray]:
        """Y - m(x) and D - e(x). The CATE is the local slope of the first on the second."""
        return self.outcome - self.outcome_mean, self.treatment - self.propensity

    @property
    def whole(self) -> "Sample":
        """The sample that the nuisances were fitted on: this one, unless it is a subset."""
        return self._source[0].sample

    def folds(self, count: int = N_FOLDS, seed: int | None = None) -> np.ndarray:
        """Each row's fold, with clusters whole. Without a `seed`, all estimators get the same."""
        rng = generator(self.seed if seed is None else seed, "folds")
        return cluster_folds(self.cluster, self.treatment, count, rng)

    def matched(self, rows: Any = slice(None), **options: Any) -> Estimate:
        """The matching estimate among some of the rows."""
        columns = (self.matching_score, self.treatment, self.outcome, self.weight, self.cluster)
        score, treatment, outcome, weight, cluster = (column[rows] for column in columns)
        return matched_estimate(score, treatment, outcome, weight, cluster, **options)

    def with_covariates(self, names: Iterable[Any]) -> "Sample":
        """The same rows and nuisances, with other controls as `x`."""
        return replace(self, schema=self.control_schema.select(names), _inherited=self._source)

    def subset(self, chosen: np.ndarray) -> "Sample":
        """Some of the rows, by mask or position. They keep their nuisances."""
        positions = np.arange(len(self))[chosen]
        nuisances, inherited = self._source
        known, weight = self.known_propensity, self.weight[positions]
        return replace(
            self,
            controls=self.controls.iloc[positions].reset_index(drop=True),
            treatment=self.treatment[positions],
            outcome=self.outcome[positions],
            weight=weight / weight.mean(),
            cluster=pd.factorize(self.cluster[positions])[0],
            rows=self.rows[positions],
            known_propensity=None if known is None else known[positions],
            _inherited=(nuisances, inherited[positions]),
        )

    def refitted(self, **changes: Any) -> "Sample":
        """The sample with some fields changed, and with nuisances of its own."""
        return replace(self, **changes, _inherited=None)

    def reweighted(self, counts: np.ndarray) -> "Sample":
        """The rows that a bootstrap drew, weighted by how often. They keep their nuisances."""
        drawn = self.subset(counts > 0)
        weight = drawn.weight * counts[counts > 0]
        return replace(drawn, weight=weight / weight.mean())

    @cached_property
    def data_hash(self) -> str:
        arrays = (self.treatment, self.outcome, self.weight, self.cluster, self.known_propensity)
        return fingerprint(self.controls_hash, self.rows, self.key_controls, *arrays)

    @cached_property
    def key(self) -> str:
        """A hash of all that an estimator can learn from this sample."""
        nuisances, positions = self._source
        return fingerprint(nuisances.key, positions, self.weight, self.schema.names, self.strata)

    @cached_property
    def _source(self) -> tuple["Nuisances", np.ndarray]:
        # A copy, because a reference cycle would keep each bootstrap draw in memory for long.
        return self._inherited or (Nuisances(replace(self)), np.arange(len(self)))

    def _nuisance(self, name: str) -> np.ndarray:
        nuisances, positions = self._source
        return nuisances.get(name)[positions]


class Nuisances:
    """The nuisances of one sample. Its subsets read their rows from here."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self._values: dict[str, np.ndarray] = {}

    @cached_property
    def key(self) -> str:
        return fingerprint(self.sample.data_hash, self.sample.seed, self.sample.learner)

    @cached_property
    def propensity_bounds(self) -> tuple[float, float]:
        if self.sample.known_propensity is not None:
            return 0.0, 1.0
        return propensity_bounds(self.sample.treated_share)

    def get(self, name: str) -> np.ndarray:
        if name == "propensity" and self.sample.known_propensity is not None:
            return self.sample.known_propensity
        if name not in self._values:
            key = fingerprint(self.key, name)
            self._values[name] = self.sample.cache.get(key, lambda: {name: self._fit(name)})[name]
        return self._values[name]

    @threads(None)
    def _fit(self, name: str) -> np.ndarray:
        values = np.asarray(self.sample.learner.fit_nuisance(self.sample, name), dtype=float)
        if values.shape != (len(self.sample),) or not np.isfinite(values).all():
            learner = type(self.sample.learner).__name__
            raise ValueError(f"{learner} must return one finite {name} per row.")
        return values


def _read_only(values: np.ndarray) -> np.ndarray:
    view = np.asarray(values).view()
    view.flags.writeable = False
    return view
