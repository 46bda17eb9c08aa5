"""Repeated splits: the same rows, predicted again and again under new folds.

In ordinary cross-fitting the folds predict each other, so chance patterns confirm themselves, by
an amount that depends on the estimator. Here each fold is predicted from the earlier ones only
(Wager 2024). Its errors are then those of a fresh sample, whatever the estimator does.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from catebench.contracts.design import Draw
from catebench.contracts.estimator import CateEstimator
from catebench.contracts.held_out import Split
from catebench.core.parallel import thread_map
from catebench.core.randomness import derive_seed
from catebench.data.sample import Sample
from catebench.data.study import Study
from catebench.fitting.bootstrap import Progress
from catebench.fitting.fit import Fit
from catebench.stats.averages import count_clusters

N_STAGES = 3  # folds in a split
DEFAULT_SPLITS = 3
LARGE = 100_000  # From this many clusters on, one split is precise enough.
MIN_TRAINING_CLUSTERS = 2  # in each arm
_NO_STUDY = Study(pd.DataFrame())  # A stage is only fitted, and never shown.


def split_count(given: int | None, sample: Sample) -> int:
    return given or (DEFAULT_SPLITS if sample.n_clusters < LARGE else 1)


@dataclass
class Splits:
    """The splits of a fit's training sample. They share its nuisances, and so its scores."""

    fit: Fit
    count: int | None = None
    progress: Progress = lambda *_: None

    def __iter__(self) -> Iterator[Split]:
        return iter(self._splits)

    @cached_property
    def _splits(self) -> list[Split]:
        count = split_count(self.count, self.fit.draw.sample)
        mapped = thread_map if self.fit.estimator.is_thread_safe else map
        splits = []
        for split in mapped(self._split, range(count)):
            splits.append(split)
            self.progress("split", len(splits), count)
        return splits

    def _split(self, index: int) -> Split:
        sample = self.fit.draw.sample
        fold = sample.folds(N_STAGES, derive_seed(sample.seed, "split", index))
        return sequential_effects(self.fit.estimator, sample, fold, sample, fold)


def sequential_effects(
    estimator: CateEstimator,
    training: Sample,
    training_fold: np.ndarray,
    sample: Sample,
    fold: np.ndarray,
) -> Split:
    """Each later fold of the `sample`, as predicted from the earlier folds of `training`."""
    estimator = estimator.clone(n_jobs=None)
    # A quarter of a forest's trees is enough to rank rows.
    if estimator.held_out_folds is None and (trees := estimator.get_params().get("n_trees")):
        estimator = estimator.clone(n_trees=max(trees // 4, min(trees, 100)))
    effects, judged = np.zeros(len(sample)), np.full(len(sample), -1)
    for held in range(1, N_STAGES):
        rows = training_fold < held
        arms = [
            count_clusters(training.cluster[rows & (training.treatment == arm)]) for arm in (0, 1)
        ]
        if min(arms) >= MIN_TRAINING_CLUSTERS and (fold == held).any():
            # Three folds of its own are enough for an estimator that only has to rank rows.
            earlier, later = replace(training.subset(rows), n_folds=3), sample.subset(fold == held)
            stage = Draw(_NO_STUDY, earlier, later)
            effects[fold == held] = Fit(estimator, stage, with_std=False).arrays["effects"]
            judged[fold == held] = held
    return Split(effects, judged)
