"""The groups that a study names in advance, as rows of a sample."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from catebench.data.conditions import condition_columns
from catebench.data.naming import Naming
from catebench.data.partitions import declared_strata
from catebench.data.sample import Sample
from catebench.data.study import Study
from catebench.inference.estimands import leading_estimand
from catebench.inference.estimate import Estimate, thin_arm
from catebench.inference.scores import Score

NAMED = "named subgroups"
MAX_UNSUPPORTED = 0.1  # of a group's population


@dataclass(frozen=True, eq=False)
class Group:
    name: str
    family: str  # `NAMED`, or the covariate whose strata these are
    rows: np.ndarray  # a mask
    reason: str  # why it has no effect of its own

    @classmethod
    def of(
        cls, sample: Sample, name: str, family: str, rows: np.ndarray, reason: str = ""
    ) -> Group:
        reason = reason or thin_arm(sample.treatment[rows], sample.cluster[rows])
        if not reason and leading_estimand(sample).unsupported(sample, rows) > MAX_UNSUPPORTED:
            reason = "too many of its units have no counterparts in the other arm"
        return cls(name, family, rows, reason)

    def effect(self, sample: Sample) -> Estimate:
        if self.reason:
            return Estimate(reason=self.reason)
        return leading_estimand(sample).average(sample, self.rows)


def declared_groups(study: Study, sample: Sample) -> Iterator[Group]:
    """`data.subgroups`, and then the strata of `data.strata`."""
    baseline = study.baseline_subgroups(sample)
    for name, condition in study.subgroups.items():
        rows, reason = study.subgroup(name, sample), ""
        is_adjusted = set(condition_columns(study.frame, str(condition))) <= set(sample.controls)
        if name not in baseline:
            reason = "the treatment can move units into it"
        elif not is_adjusted and imbalance(sample, rows) < 0.001:
            reason = (
                "its treated share differs from the rest's. If it was measured before the "
                "treatment, add its columns to the covariates"
            )
        yield Group.of(sample, str(name), NAMED, rows, reason)
    columns, naming = {str(name): name for name in sample.strata}, Naming(study, sample)
    for variable, strata in declared_strata(sample).items() if columns else ():
        for label, positions in strata.items() if variable in columns else ():
            family = study.name_of(columns[variable])
            rows = np.bincount(positions, minlength=len(sample)) > 0
            yield Group.of(sample, f"{family}: {naming.stratum(variable, label)}", family, rows)


def imbalance(sample: Sample, rows: np.ndarray) -> float:
    """The p-value of the test that the propensity explains a group's treated share."""
    ones, surplus = np.ones(len(sample)), sample.treatment - sample.propensity
    return Score(surplus, ones, ones, sample.weight, sample.cluster).slope(1.0 * rows).p
