"""What an analysis receives: predictions that no outcome of their own cluster has touched."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from catebench.contracts.estimator import CateEstimator
from catebench.core.errors import Unsupported
from catebench.data.sample import Sample
from catebench.data.study import Study


@dataclass(frozen=True, eq=False)
class Split:
    """Each row's fold, and its effect as predicted by a model of the earlier folds alone.

    Rows of fold -1 were only learned from.
    """

    effects: np.ndarray
    fold: np.ndarray


@dataclass(frozen=True, eq=False)
class HeldOut:
    """What an analysis receives."""

    study: Study
    sample: Sample
    effects: np.ndarray  # one per row of the sample
    std: np.ndarray | None = None
    fold: np.ndarray | None = None  # where each fold was predicted by a model of its own
    # The fitted estimator, for its structure. Its predictions for these rows are not held out.
    model: Callable[[], CateEstimator] | None = None
    # The same on each cluster bootstrap draw. One set of refits serves every analysis.
    bootstrap: Iterable[HeldOut] = ()
    # Whether the rows helped to predict each other, unlike those of a validation sample.
    is_cross_fitted: bool = False
    # The same rows, predicted again under other folds. They are fitted on first use.
    # Without any, the `effects` are taken as fixed, as they are on a validation sample.
    splits: Iterable[Split] = ()
    std_includes_bias: bool = False  # Only then does `std` give intervals for the true effects.
    # Runs an analysis. In a sweep, one that does not depend on the estimator runs only once.
    runner: Callable[[Any, HeldOut], Any] = lambda analysis, held_out: analysis.run(held_out)

    def findings_of(self, analysis: Any) -> Any:
        """Another analysis's findings, as a part of one's own."""
        return self.runner(analysis, self)

    @cached_property
    def splits_or_fixed(self) -> list[Split]:
        """The `splits` or, without any, one that judges every row by its `effects`."""
        return list(self.splits) or [Split(self.effects, np.zeros(len(self.sample), int))]

    def bootstrap_centres(self, count: int) -> list[HeldOut]:
        """What the draws vary around: these data, fitted with as few trees as the refits have."""
        return getattr(self.bootstrap, "centres", lambda _: [])(count) or [self]

    @cached_property
    def is_flat(self) -> bool:
        """Whether the estimator gives everyone one effect, so that only its folds differ."""
        if np.ptp(self.ranking) == 0:
            return True
        # A tree's predictions take few values. For any other, the model need not be fitted.
        if self.model is None or len(np.unique(self.effects)) > len(self.effects) / 5:
            return False
        try:
            return len(self.model().tree_nodes()) == 1
        except Unsupported:
            return False

    @property
    def is_observed(self) -> bool:
        """Whether the outcomes are the study's own, and not planted by a design."""
        own = self.study.sample
        positions = np.searchsorted(own.rows, self.sample.rows)
        return bool(np.array_equal(own.outcome[positions], self.sample.outcome))

    @cached_property
    def ranking(self) -> np.ndarray:
        """The effects for comparing rows with each other, with every fold at the same mean.

        A fold whose outcomes happen to be high is predicted low by the other folds. Left in, that
        would count against every cross-fitted estimator, and give a constant effect a ranking.
        """
        effects, weight = self.effects, self.sample.weight
        fold = np.zeros(len(effects), dtype=int) if self.fold is None else self.fold
        centred = effects - (np.bincount(fold, weight * effects) / np.bincount(fold, weight))[fold]
        centred[np.abs(centred) <= 1e-10 * np.abs(effects).max()] = 0
        return centred + np.average(effects, weights=weight)
