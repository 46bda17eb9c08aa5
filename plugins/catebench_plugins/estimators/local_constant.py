"""The local constant model of Strittmatter (2019), Section 5.1."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd

from catebench import CateEstimator, Estimate, Sample
from catebench.core.errors import InputError
from catebench.data.columns import find_column
from catebench.data.privacy import TOO_FEW, has_small_arm, too_few
from catebench.inference.scores import Score
from catebench.stats.cross_fitting import out_of_fold
from catebench.stats.strata import Strata, check_rule

_ERRORS = "se", "lower", "upper", "df"


class LocalConstant(CateEstimator):
    """One effect for each cell of the declared strata.

    `strata` maps covariates to rules, and defaults to those of the data set that are in `x`.
    Without strata there is one cell. A cell that lacks an arm gets the overall effect. An effect
    is the difference in means in a simple trial, and otherwise the mean doubly robust score.
    """

    def __init__(
        self, strata: dict[str, Any] | None = None, seed: int = 0, n_jobs: int | None = None
    ) -> None:
        self.strata = strata
        self.seed = seed
        self.n_jobs = n_jobs

    def check_settings(self) -> None:
        super().check_settings()
        if not isinstance(self.strata, Mapping | None):
            raise InputError("estimator.strata takes a rule for each name, as in {age: terciles}.")
        for name, rule in (self.strata or {}).items():
            check_rule(name, rule)

    def fit(self, sample: Sample) -> Self:
        x, d, w = sample.x, sample.treatment, sample.weight
        rules = self._rules(sample)
        self.strata_ = {name: Strata.of(x[name], rule, w) for name, rule in rules.items()}
        cells = self._cells(x)
        self.cells_ = cells.unique()
        position = self.cells_.get_indexer(cells)

        overall = _effect(sample, np.arange(len(sample)))
        members = pd.Series(position).groupby(position).indices.values()
        found = [_effect(sample, rows) if np.ptp(d[rows]) else overall for rows in members]
        self.estimates_ = [*found, overall]  # The last is for cells that were not seen.
        self.effects_, errors = np.transpose([(one.value, one.se) for one in self.estimates_])
        # A cell with a single unit in an arm shows no noise of its own.
        sizes = [*(w[rows].sum() for rows in members), w.sum()]
        self.errors_ = np.where(np.isnan(errors), overall.se * np.sqrt(w.sum() / sizes), errors)
        return self

    def predict(self, x: pd.DataFrame) -> np.ndarray:
        return self.effects_[self.cells_.get_indexer(self._cells(x))]

    def predict_std(self, x: pd.DataFrame) -> np.ndarray:
        """The error of the cell's average effect."""
        return np.nan_to_num(self.errors_[self.cells_.get_indexer(self._cells(x))])

    def predict_held_out_std(self) -> np.ndarray:
        sample, fold = self.sample_, self.sample_.folds(self.held_out_folds)

        def predict_fold(held: int) -> np.ndarray:
            return self.clone().fit(sample.subset(fold != held)).predict_std(sample.x[fold == held])

        return out_of_fold(fold, predict_fold)

    def details(self) -> dict[str, pd.DataFrame]:
        sample = self.sample_
        position = self.cells_.get_indexer(self._cells(sample.x))
        members = pd.Series(position).groupby(position).indices
        shown = [i for i in self.cells_.argsort() if not too_few(sample.cluster[members[i]])]
        rows = [self._describe(index, members[index]) for index in shown]
        if len(shown) < len(members):
            rows.append({"cell": "other cells", "note": f"withheld: each has {TOO_FEW}"})
        table = pd.DataFrame(
            rows, columns=["cell", "n_treated", "n_control", "effect", *_ERRORS, "note"]
        )
        return {"cells": table.astype({"n_treated": "Int64", "n_control": "Int64"})}

    def caveats(self, sample: Sample) -> list[str]:
        return [] if self._rules(sample) else ["No strata are declared, so there is one cell."]

    def _describe(self, index: int, rows: np.ndarray) -> dict[str, Any]:
        codes = zip(self.strata_.items(), self.cells_[index][1:], strict=True)
        label = "; ".join(f"{name}: {strata.labels[code]}" for (name, strata), code in codes)
        row, treatment = {"cell": label or "everyone"}, self.sample_.treatment[rows]
        if has_small_arm(treatment, self.sample_.cluster[rows]):
            return row | {"note": f"withheld: an arm has {TOO_FEW}"}
        return row | {
            "n_treated": treatment.sum(),
            "n_control": (1 - treatment).sum(),
            "effect": self.effects_[index],
            **{key: self.estimates_[index].row()[key] for key in _ERRORS},
            "note": "" if np.ptp(treatment) else "lacks an arm: the overall effect",
        }

    def _rules(self, sample: Sample) -> dict[Any, Any]:
        names = sample.schema.names
        if self.strata is None:
            return {name: rule for name, rule in sample.strata.items() if name in names}
        return {find_column(names, name, "stratum"): rule for name, rule in self.strata.items()}

    def _cells(self, x: pd.DataFrame) -> pd.MultiIndex:
        codes = [strata.assign(x[name]) for name, strata in self.strata_.items()]
        return pd.MultiIndex.from_arrays([np.zeros(len(x), dtype=int), *codes])


def _effect(sample: Sample, rows: np.ndarray) -> Estimate:
    """Its error is NaN where an arm has a single cluster."""
    weight, d, y = sample.weight[rows], sample.treatment[rows], sample.outcome[rows]
    cluster = pd.factorize(sample.cluster[rows])[0]
    if not sample.is_simple_trial:
        e = sample.propensity[rows]
        found = Score(
            sample.dr_score[rows], 1 + 0 * e, (d - e) / (e * (1 - e)), weight, cluster
        ).average()
        return found if cluster.any() else Estimate(found.value)
    shares = np.array([weight * (d == arm) / (weight @ (d == arm)) for arm in (0, 1)])
    means = shares @ y
    residual, parts = y - means[d.astype(int)], []
    for share in shares:
        others = 1 - np.bincount(cluster, share)
        parts.append(
            np.bincount(cluster, share * residual)
            / np.sqrt(np.where(others > 1e-9, others, np.nan))
        )
    noise = (shares[1] - shares[0]) / weight
    df = Score(noise * residual, np.ones(len(y)), noise, weight, cluster).average().df
    return Estimate(means[1] - means[0], float(np.linalg.norm(parts[1] - parts[0])), df)
