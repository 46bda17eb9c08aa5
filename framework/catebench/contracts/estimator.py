"""The one interface of all estimators."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Self

import numpy as np
import pandas as pd

from catebench.core.configurable import Configurable
from catebench.core.errors import InputError, Unsupported
from catebench.core.parallel import thread_map, threads
from catebench.data.sample import N_FOLDS, Sample


class CateEstimator(Configurable):
    """Write `fit(sample)` and `predict(x)`; the other methods are optional.

    The base class keeps the training sample as `sample_`, hands `predict` the covariates in
    training order, checks what comes back, and applies `n_jobs` where there is one.
    """

    sample_: Sample
    # The number of `sample.folds` behind the held-out predictions; None if they are out of bag.
    held_out_folds: int | None = N_FOLDS
    ignores_data = False  # true of a floor, which the checks then excuse from finding effects

    def fit(self, sample: Sample) -> Self:
        raise NotImplementedError(f"{type(self).__name__} must define fit(sample).")

    def predict(self, x: pd.DataFrame) -> np.ndarray:
        """The estimated effect for each row."""
        raise NotImplementedError(f"{type(self).__name__} must define predict(x).")

    def predict_held_out(self) -> np.ndarray:
        """The effect for each training row, estimated without its cluster.

        By default the estimator is refitted without each fold in turn.
        """
        sample = _training_sample(self)
        fold = sample.folds(self.held_out_folds or N_FOLDS)

        def predict_fold(held: int) -> np.ndarray:
            return self.clone().fit(sample.subset(fold != held))._predict_fold(sample, fold == held)

        effects, folds = np.empty(len(sample)), np.unique(fold)
        with threads(getattr(self, "n_jobs", None)):
            # An outside estimator may use global random state, which threads would scramble.
            mapped: Any = thread_map if hasattr(self, "n_jobs") else map
            for held, values in zip(folds, mapped(predict_fold, folds), strict=True):
                effects[fold == held] = values
        return effects

    def predict_std(self, x: pd.DataFrame) -> np.ndarray:
        """The standard error of `predict(x)`."""
        raise Unsupported(f"{type(self).__name__} gives no standard errors. Use causal_forest.")

    def predict_held_out_std(self) -> np.ndarray:
        """The standard error of `predict_held_out()`."""
        raise Unsupported(f"{type(self).__name__} gives no held-out standard errors.")

    def importances(self) -> pd.Series:
        """Each covariate's share in the estimated heterogeneity."""
        raise Unsupported(f"{type(self).__name__} gives no importances.")

    def details(self) -> dict[str, pd.DataFrame]:
        """Small tables about the fitted model, which are stored with a run."""
        return {}

    def caveats(self, sample: Sample) -> list[str]:
        """What the estimator honours only in part on this sample; the leaderboard shows it."""
        return []

    def matrix(self, x: pd.DataFrame) -> np.ndarray:
        """The covariates as a numeric matrix without missing values."""
        return self.sample_.schema.matrix(x)

    def _predict_fold(self, sample: Sample, rows: np.ndarray) -> np.ndarray:
        return self.predict(sample.x[rows])

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "fit" in vars(cls):
            cls.fit = _fitting(cls.fit)  # type: ignore[method-assign]
        for name in ("predict", "predict_std", "predict_held_out", "predict_held_out_std"):
            if name in vars(cls):
                setattr(cls, name, _predicting(getattr(cls, name)))


def _fitting(method: Callable[..., Any]) -> Any:
    @wraps(method)
    def fit(self: CateEstimator, sample: Sample) -> CateEstimator:
        if not isinstance(sample, Sample):
            raise InputError("fit takes a Sample. Build one with catebench.Sample.from_frame.")
        self.sample_ = sample
        with threads(getattr(self, "n_jobs", None)):
            method(self, sample)
        return self

    return fit


def _predicting(method: Callable[..., Any]) -> Any:
    @wraps(method)
    def predict(self: CateEstimator, *frame: pd.DataFrame, **named: pd.DataFrame) -> np.ndarray:
        sample = _training_sample(self)
        aligned = [sample.schema.align(x) for x in (*frame, *named.values())]
        count = len(aligned[0] if aligned else sample)
        if not count:
            return np.empty(0)
        with threads(getattr(self, "n_jobs", None)):
            values = np.array(method(self, *aligned), dtype=float)
        name = f"{type(self).__name__}.{method.__name__}"
        if values.shape != (count,):
            raise ValueError(f"{name} returned the shape {values.shape}. Return ({count},).")
        if not np.isfinite(values).all():
            raise ValueError(f"{name} returned missing or infinite values. Return finite ones.")
        return values

    return predict


def _training_sample(estimator: CateEstimator) -> Sample:
    if not hasattr(estimator, "sample_"):
        raise InputError(f"{type(estimator).__name__} is not fitted. Call fit(sample) first.")
    return estimator.sample_
