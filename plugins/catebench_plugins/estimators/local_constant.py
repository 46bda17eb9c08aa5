"""The local constant model of Strittmatter (2019), Section 5.1."""

from typing import Any, Self

import numpy as np
import pandas as pd

from catebench import CateEstimator, Sample
from catebench.data.columns import find_column
from catebench.stats.averages import weighted_mean
from catebench.stats.strata import Strata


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

    def fit(self, sample: Sample) -> Self:
        x, d, w = sample.x, sample.treatment, sample.weight
        rules = self._rules(sample)
        self.strata_ = {name: Strata.of(x[name], rule, w) for name, rule in rules.items()}
        cells = self._cells(x)
        self.cells_ = cells.unique()
        position = self.cells_.get_indexer(cells)

        def effect(rows: np.ndarray) -> float:
            if not sample.is_simple_trial:
                return weighted_mean(values[rows], w[rows])
            treated, control = (
                weighted_mean(values[rows], w[rows] * (d[rows] == arm)) for arm in (1, 0)
            )
            return treated - control

        values = sample.outcome if sample.is_simple_trial else sample.dr_score
        self.overall_ = effect(np.arange(len(sample)))
        members = pd.Series(position).groupby(position).indices.values()
        self.counts_ = np.array([[d[rows].sum(), (1 - d[rows]).sum()] for rows in members], int)
        self.effects_ = np.array([effect(r) if np.ptp(d[r]) else self.overall_ for r in members])
        return self

    def predict(self, x: pd.DataFrame) -> np.ndarray:
        return np.append(self.effects_, self.overall_)[self.cells_.get_indexer(self._cells(x))]

    def details(self) -> dict[str, pd.DataFrame]:
        names = [
            "; ".join(
                f"{name}: {strata.labels[code]}"
                for (name, strata), code in zip(self.strata_.items(), cell[1:], strict=True)
            )
            for cell in self.cells_
        ]
        table = pd.DataFrame(self.counts_, columns=["n_treated", "n_control"])
        table.insert(0, "cell", [name or "everyone" for name in names])
        source = np.where(self.counts_.min(axis=1) > 0, "", "lacks an arm: the overall effect")
        table = table.assign(effect=self.effects_, note=source)
        return {"cells": table.iloc[self.cells_.argsort()]}

    def caveats(self, sample: Sample) -> list[str]:
        return [] if self._rules(sample) else ["No strata are declared, so there is one cell."]

    def _rules(self, sample: Sample) -> dict[Any, Any]:
        names = sample.schema.names
        if self.strata is None:
            return {name: rule for name, rule in sample.strata.items() if name in names}
        return {find_column(names, name, "stratum"): rule for name, rule in self.strata.items()}

    def _cells(self, x: pd.DataFrame) -> pd.MultiIndex:
        codes = [strata.assign(x[name]) for name, strata in self.strata_.items()]
        return pd.MultiIndex.from_arrays([np.zeros(len(x), dtype=int), *codes])
