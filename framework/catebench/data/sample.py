"""The data that an estimator sees."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from catebench.core.cache import Cache
from catebench.core.fingerprint import fingerprint
from catebench.core.randomness import cluster_folds, generator
from catebench.core.registry import nuisance_learner
from catebench.data.arms import Arms
from catebench.data.assignment import Assignment
from catebench.data.blocks import Blocks
from catebench.data.columns import Names
from catebench.data.compliers import Compliers
from catebench.data.nuisances import Nuisances, doubly_robust
from catebench.data.preparing import Preparation
from catebench.data.schema import Schema
from catebench.stats.logit import log_odds

N_FOLDS = 5


class RowsLeftOut(UserWarning):
    """Some rows of a frame are not in the sample."""


@dataclass(frozen=True, eq=False, repr=False)
class Sample:
    """Frozen, validated, and without the truth. Build one with `from_frame`.

    Weights have mean 1, and clusters are numbered from 0; by default each row is its own cluster.
    With an instrument, `treatment` is the instrument, and `take_up` the treatment itself.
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
    blocks: Blocks | None = None
    assigned: Assignment | None = None  # all who were assigned, if some of them lack an outcome
    strata: Mapping[Any, Any] = field(default_factory=dict)
    key_controls: tuple[Any, ...] = ()  # those that a model of selection must keep
    left_out: Mapping[str, int] = field(default_factory=dict)  # rows, by reason
    arms: Arms | None = None  # with `data.arms`; `treatment` then pools the treated ones
    take_up: np.ndarray | None = None
    seed: int = 0
    n_folds: int = N_FOLDS
    learner: Any = field(default_factory=lambda: nuisance_learner("forest"))
    cache: Cache = field(default_factory=Cache)
    # A subset's nuisances, and its positions in the sample that they were fitted on.
    _inherited: tuple[Nuisances, np.ndarray] | None = None

    def __post_init__(self) -> None:
        arrays = "treatment", "outcome", "weight", "cluster", "rows", "known_propensity", "take_up"
        for name in arrays:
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
        blocks: Names | None = None,
        treated: Any = None,
        control: Any = None,
        arms: Any = None,
        instrument: str | None = None,
        strata: Mapping[Any, Any] | None = None,
        skip_checks: Names = (),
        nuisance: Any = None,
        seed: int = 0,
    ) -> Sample:
        """Check a frame against the roles of its columns, and make a sample of it.

        Rows without an outcome or treatment, or of zero weight, are left out with a warning.

        Args:
            frame: A pandas DataFrame.
            outcome: The outcome's column.
            treatment: The treatment's column.
            covariates: The columns that the effect may vary with: names, patterns or "all".
            controls: Further columns to adjust for.
            cluster: The id that rows of one person, household or school share.
            weight: A column of population weights.
            propensity: The known probability of treatment, as a column or a number.
            blocks: The column, or columns, within which treatment was randomised.
            treated: The treatment's value for the treated, unless it is plain. A list pools arms.
            control: Its value for the controls.
            arms: The treated arms to tell apart, or "all".
            instrument: A binary instrument, which `propensity` and `blocks` then describe.
            strata: A rule for each covariate that is cut into strata.
            skip_checks: The checks of the design to leave out, or "all".
            nuisance: The learner of the propensity and the outcome means; by default forests.
            seed: For the nuisances and the folds.
        """
        named = {"outcome": outcome, "treatment": treatment, "cluster": cluster, "weight": weight}
        roles = {**named, "propensity": propensity, "blocks": blocks, "instrument": instrument}
        chosen = treated, control, arms
        given = Preparation(frame, roles, covariates, controls, chosen, skip_checks)
        learner = nuisance or nuisance_learner("forest")
        sample = cls(**given.fields(), strata=dict(strata or {}), seed=seed, learner=learner)
        if sample.left_out:
            counts = ", ".join(f"{count:,} {reason}" for reason, count in sample.left_out.items())
            warnings.warn(f"Rows left out: {counts}.", RowsLeftOut, stacklevel=2)
        return sample

    def __len__(self) -> int:
        return len(self.outcome)

    def __repr__(self) -> str:
        counts = f"{len(self):,} rows, {self.n_clusters:,} clusters"
        return f"Sample({counts}, {len(self.schema.names)} covariates)"

    @property
    def x(self) -> pd.DataFrame:
        """The covariates that the effect may vary with: floats and categories, NaN for missing."""
        if self.adjusts_for_x_only:  # Then a view spares a slow look-up.
            return self.controls.copy(deep=False)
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
    def assignments_per_row(self) -> float:
        """The independent assignments, by Kish's formula, over the rows."""
        unit = self.cluster if self.is_assigned_by_cluster else np.arange(len(self))
        weight = np.bincount(unit, self.weight)
        return float(weight.sum() / (weight**2).sum())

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
        if self.blocks is None:
            return self.outcome
        return self.outcome - self.blocks.levels_of(self.outcome, self.treatment, self.weight)

    @cached_property
    def without_blocks(self) -> Sample:
        """The sample with that outcome, and with nuisances of its own."""
        return self.refitted(outcome=self.outcome_within_blocks, blocks=None)

    @property
    def block_name(self) -> str:
        return "" if self.blocks is None else self.blocks.name

    @property
    def arm_weight(self) -> np.ndarray:
        """The weights under which each arm resembles the whole population."""
        return self.weight / np.where(self.treatment, self.propensity, 1 - self.propensity)

    @cached_property
    def dr_score(self) -> np.ndarray:
        """The doubly robust score, whose conditional mean is the CATE."""
        if compliers := self.compliers:
            return _read_only(compliers.score(self.as_assigned.dr_score))
        means = self.outcome_0, self.outcome_1
        return _read_only(doubly_robust(self.outcome, self.treatment, self.propensity, *means))

    @property
    def residuals(self) -> tuple[np.ndarray, np.ndarray]:
        """Y - m(x) and D - e(x). The CATE is the local slope of the first on the second."""
        y, d = self.outcome - self.outcome_mean, self.treatment - self.propensity
        return self.complier_residuals(y, d)

    def complier_residuals(self, y: np.ndarray, d: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """With an instrument, those residuals for the effect on compliers; otherwise themselves."""
        if self.take_up is None or self.compliers is None:
            return y, d
        return self.compliers.residuals(y, d, self.take_up, self.treatment - d)

    @cached_property
    def compliers(self) -> Compliers | None:
        nuisances, positions = self._source
        return None if self.take_up is None else nuisances.compliers.take(positions)

    @cached_property
    def as_assigned(self) -> Sample:
        """The sample with its instrument taken for the treatment, and with the same nuisances."""
        return replace(self, take_up=None, _inherited=self._source)

    @property
    def whole(self) -> Sample:
        """The sample that the nuisances were fitted on: this one, unless it is a subset."""
        return self._source[0].sample

    def folds(self, count: int | None = None, seed: int | None = None) -> np.ndarray:
        """Each row's fold, with clusters whole. Without a `seed`, all estimators get the same."""
        rng = generator(self.seed if seed is None else seed, "folds")
        arm = self.arms.number if self.arms else self.treatment
        return cluster_folds(self.cluster, arm, count or self.n_folds, rng)

    def with_covariates(self, names: Iterable[Any]) -> Sample:
        """The same rows and nuisances, with other controls as `x`."""
        return replace(self, schema=self.control_schema.select(names), _inherited=self._source)

    def with_controls(self, names: list[Any]) -> Sample:
        """The same rows with only these controls, all in `x`, and with nuisances of their own."""
        schema, kept = (
            self.control_schema.select(names),
            [n for n in self.key_controls if n in names],
        )
        return self.refitted(
            controls=self.controls[names],
            controls_hash=fingerprint(self.controls_hash, names),
            control_schema=schema,
            schema=schema,
            key_controls=tuple(kept),
        )

    def subset(self, chosen: np.ndarray) -> Sample:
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
            blocks=self.blocks and self.blocks.take(positions),
            arms=self.arms and self.arms.take(positions),
            take_up=None if self.take_up is None else self.take_up[positions],
            _inherited=(nuisances, inherited[positions]),
        )

    def refitted(self, **changes: Any) -> Sample:
        """The sample with some fields changed, and with nuisances of its own."""
        if "treatment" in changes:  # The real assignment no longer describes it.
            changes = dict.fromkeys(["blocks", "assigned", "arms", "take_up"]) | changes
        return replace(self, **changes, _inherited=None)

    def reweighted(self, counts: np.ndarray) -> Sample:
        """The rows that a bootstrap drew, weighted by how often. They keep their nuisances."""
        drawn = self.subset(counts > 0)
        weight = drawn.weight * counts[counts > 0]
        return replace(drawn, weight=weight / weight.mean())

    @cached_property
    def data_hash(self) -> str:
        arrays = (self.treatment, self.outcome, self.weight, self.cluster, self.known_propensity)
        blocks = (
            (self.blocks.columns, self.blocks.level, self.blocks.stratum) if self.blocks else ()
        )
        more = [v for v in (self.arms and self.arms.number, self.take_up) if v is not None]
        return fingerprint(
            self.controls_hash, self.rows, self.key_controls, *arrays, *blocks, *more
        )

    @cached_property
    def key(self) -> str:
        """A hash of all that an estimator can learn from this sample."""
        nuisances, positions = self._source
        own = self.weight, self.schema.names, self.strata, self.n_folds, self.take_up is None
        return fingerprint(nuisances.key, positions, *own)

    @cached_property
    def _source(self) -> tuple[Nuisances, np.ndarray]:
        # A copy, because a reference cycle would keep each bootstrap draw in memory for long.
        return self._inherited or (Nuisances(replace(self)), np.arange(len(self)))

    def _nuisance(self, name: str) -> np.ndarray:
        nuisances, positions = self._source
        return nuisances.get(name)[positions]


def _read_only(values: np.ndarray) -> np.ndarray:
    view = np.asarray(values).view()
    view.flags.writeable = False
    return view
