"""Predictions that no outcome of their own cluster has touched."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from catebench.cache import Arrays
from catebench.cate_estimator import CateEstimator
from catebench.design import Draw
from catebench.errors import Unsupported
from catebench.fingerprint import fingerprint
from catebench.sample import Sample
from catebench.sampling import derive_seed
from catebench.study import Study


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
    bootstrap: Iterable["HeldOut"] = ()
    # Whether the rows helped to predict each other, unlike those of a validation sample.
    is_cross_fitted: bool = False

    @property
    def error_inflation(self) -> float:
        """How far a standard error that takes the predictions as fixed can fall short.

        If row i predicts row j and j predicts i, their product enters a statistic twice, which
        doubles its variance where there is no signal.
        """
        return 2**0.5 if self.is_cross_fitted else 1.0

    @property
    def bootstrap_centre(self) -> "HeldOut":
        """What the draws vary around: these data, fitted with as few trees as the refits have."""
        return getattr(self.bootstrap, "centre", None) or self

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


class Fit:
    """An estimator on one draw. Predictions are cached, and the model is fitted only if needed."""

    def __init__(self, estimator: CateEstimator, draw: Draw, with_std: bool = True) -> None:
        # The seed depends on the draw but not on the estimator, so comparisons are paired.
        seed = derive_seed(draw.sample.seed, "estimator", getattr(estimator, "seed", None) or 0)
        self.estimator, self.draw, self.with_std = estimator.clone(seed=seed), draw, with_std

    @cached_property
    def model(self) -> CateEstimator:
        return self.estimator.clone().fit(self.draw.sample)

    @cached_property
    def arrays(self) -> Arrays:
        """`effects`, the `std` where there is one, and the processor `seconds` that they took."""
        draw = self.draw
        judged = None if draw.validation is None else draw.validation.data_hash
        key = fingerprint(self.estimator, draw.sample.key, judged, self.with_std)
        return draw.sample.cache.get(key, self._predict)

    def held_out(self, bootstrap: Iterable[HeldOut] = ()) -> HeldOut:
        draw, folds = self.draw, self.estimator.held_out_folds
        fold = draw.sample.folds(folds) if folds and draw.validation is None else None
        effects, std = self.arrays["effects"], self.arrays.get("std")
        parts = effects, std, fold, lambda: self.model, bootstrap
        return HeldOut(draw.study, draw.judged, *parts, is_cross_fitted=draw.validation is None)

    def _predict(self) -> Arrays:
        start, validation = time.process_time(), self.draw.validation
        model = self.model
        effects = model.predict_held_out() if validation is None else model.predict(validation.x)
        arrays = {"effects": effects, "seconds": np.array(time.process_time() - start)}
        if self.with_std:
            try:
                in_sample = validation is None
                std = (
                    model.predict_held_out_std()
                    if in_sample
                    else model.predict_std(self.draw.judged.x)
                )
                arrays["std"] = std
            except Unsupported:
                pass
        return arrays
