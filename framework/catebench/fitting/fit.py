"""Predictions that no outcome of their own cluster has touched."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np

from catebench.contracts.design import Draw
from catebench.contracts.estimator import CateEstimator
from catebench.contracts.held_out import HeldOut, Split
from catebench.core.cache import Arrays
from catebench.core.errors import Unsupported
from catebench.core.fingerprint import fingerprint
from catebench.core.randomness import derive_seed
from catebench.fitting.stopwatch import Stopwatch


class Fit:
    """An estimator on one draw. Predictions are cached, and the model is fitted only if needed.

    With several `repeats`, held-out predictions are averaged over fits under different folds.
    """

    def __init__(
        self, estimator: CateEstimator, draw: Draw, with_std: bool = True, repeats: int = 1
    ) -> None:
        # The seed depends on the draw but not on the estimator, so comparisons are paired.
        seed = derive_seed(draw.sample.seed, "estimator", estimator.get_params().get("seed") or 0)
        self.estimator, self.draw, self.with_std = estimator.clone(seed=seed), draw, with_std
        self.repeats = repeats if estimator.averages_splits and draw.validation is None else 1

    @cached_property
    def model(self) -> CateEstimator:
        return self.estimator.clone().fit(self.draw.sample)

    @cached_property
    def arrays(self) -> Arrays:
        """`effects`, the `std` where there is one, and the processor `seconds` that they took.

        Where the training rows have a truth, `in_sample` holds the model's predictions for them.
        """
        draw = self.draw
        judged = None if draw.validation is None else draw.validation.data_hash
        key = fingerprint(self.estimator, draw.sample.key, judged, self.with_std, self._is_scored)
        arrays = draw.sample.cache.get(key, self._predict, by=self.estimator)
        fits = [arrays, *map(self._repeat, range(1, self.repeats))]
        averaged = {"effects", "std"} & arrays.keys()
        return arrays | {name: np.mean([fit[name] for fit in fits], axis=0) for name in averaged}

    def held_out(self, bootstrap: Iterable[HeldOut] = (), splits: Iterable[Split] = ()) -> HeldOut:
        draw, folds = self.draw, self.estimator.held_out_folds
        is_by_fold = folds and draw.validation is None and self.repeats == 1
        fold = draw.sample.folds(folds) if is_by_fold else None
        effects, std = self.arrays["effects"], self.arrays.get("std")
        splits = splits if draw.validation is None else ()
        parts = effects, std, fold, lambda: self.model, bootstrap
        includes_bias = self.estimator.errors_include_bias
        return HeldOut(
            draw.study, draw.judged, *parts, draw.validation is None, splits, includes_bias
        )

    @property
    def _is_scored(self) -> bool:
        return self.with_std and self.draw.sample_truth is not None

    def _repeat(self, index: int) -> Arrays:
        sample = self.draw.sample
        refolded = sample.refitted(seed=derive_seed(sample.seed, "repeat", index))
        return Fit(self.estimator, replace(self.draw, sample=refolded), self.with_std).arrays

    def _predict(self) -> Arrays:
        validation = self.draw.validation
        with Stopwatch() as watch:
            model = self.model
            effects = (
                model.predict_held_out() if validation is None else model.predict(validation.x)
            )
        arrays = {"effects": effects, "seconds": np.array(watch.seconds)}
        if self._is_scored:
            arrays["in_sample"] = model.predict(self.draw.sample.x)
        if self.with_std and model.gives_errors:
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
