"""The one interface of all estimators."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import wraps
from typing import Any, Self

import numpy as np
import pandas as pd

from catebench.contracts.tree_node import Node
from catebench.core.configurable import Configurable
from catebench.core.errors import InputError, Unsupported
from catebench.core.parallel import check_n_jobs, threads
from catebench.core.registry import defaults, registry
from catebench.core.setting_checks import require_count
from catebench.data.sample import N_FOLDS, Sample
from catebench.stats.cross_fitting import out_of_fold


class CateEstimator(Configurable):
    """Write `fit(sample)` and `predict(x)`; the other methods are optional.

    The base class checks the settings, keeps the training sample as `sample_`, hands `predict`
    the covariates in training order, checks what comes back, and applies `n_jobs` where there is
    one. A class declares a tag by setting it.

    Attributes:
        held_out_folds: A promise that `predict_held_out` predicts each of
            `sample.folds(held_out_folds)` from a model that never saw that fold. None means that
            it does not, as with out-of-bag predictions. A class that overrides `predict_held_out`
            has None unless it declares the tag itself.
        gives_errors: Whether to ask for standard errors. It is true of a class that defines
            `predict_std` or `predict_held_out_std`, which may still decline a sample.
        errors_include_bias: Whether those errors allow for bias, so that they give intervals for
            the true effect. Otherwise a figure calls them sampling noise.
        averages_splits: Whether a run on observed data fits it once for each of the `splits`, under
            new folds, and averages the held-out predictions.
        uses_instrument: Whether it estimates the effect on compliers where the sample has an
            instrument. One that learns from `sample.residuals` or `sample.dr_score` alone does.
        ignores_data: True of a floor, which the checks then excuse from finding effects.
    """

    sample_: Sample
    held_out_folds: int | None = N_FOLDS
    gives_errors = False
    errors_include_bias = False
    averages_splits = False
    uses_instrument = False
    ignores_data = False

    @property
    def is_thread_safe(self) -> bool:
        """Whether copies may be fitted side by side: by default, if it takes `n_jobs`.

        Threads would scramble the global random state that other estimators may use.
        """
        return "n_jobs" in self.get_params()

    def check_settings(self) -> None:
        settings = self.get_params()
        check_n_jobs("estimator.n_jobs", settings.get("n_jobs"))
        if settings.get("seed") is not None or defaults(type(self)).get("seed") is not None:
            require_count("estimator.seed", settings["seed"], 0, 2**63 - 1)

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
            return self.clone().fit(sample.subset(fold != held)).predict_rows(sample, fold == held)

        with _own_threads(self):
            return out_of_fold(fold, predict_fold, threaded=self.is_thread_safe)

    def predict_rows(self, sample: Sample, rows: np.ndarray) -> np.ndarray:
        """The effects of a sample's rows. Override this to use their nuisances, and not only x."""
        return self.predict(sample.x[rows])

    def predict_std(self, x: pd.DataFrame) -> np.ndarray:
        """The standard error of `predict(x)`."""
        raise Unsupported(f"{type(self).__name__} gives no standard errors. Use stacked.")

    def predict_held_out_std(self) -> np.ndarray:
        """The standard error of `predict_held_out()`."""
        raise Unsupported(f"{type(self).__name__} gives no held-out standard errors.")

    def importances(self) -> pd.Series:
        """Each covariate's share in the estimated heterogeneity."""
        raise Unsupported(f"{type(self).__name__} gives no importances.")

    def tree_nodes(self) -> list[Node]:
        """A single tree's nodes, for the analyses `model`, `nodes` and `stability`."""
        raise Unsupported(f"{type(self).__name__} is not a single tree, as causal_tree is.")

    def count_trees(self) -> int:
        """A forest's size. With `held_out_by_size`, it gives the analysis `forest_size`."""
        raise Unsupported(f"{type(self).__name__} is not a forest, as causal_forest is.")

    def held_out_by_size(self, n_trees: int) -> np.ndarray:
        """A forest's `predict_held_out()` from its first `n_trees` trees."""
        raise Unsupported(f"{type(self).__name__} gives no predictions from a part of its trees.")

    def details(self) -> dict[str, pd.DataFrame]:
        """Small tables about the model. They are shared, so describe five units or more."""
        return {}

    def caveats(self, sample: Sample) -> list[str]:
        """What the estimator honours only in part on this sample; the leaderboard shows it."""
        return []

    def matrix(self, x: pd.DataFrame) -> np.ndarray:
        """The covariates as a numeric matrix without missing values."""
        return self.sample_.schema.matrix(x)

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        predictions = ("predict", "predict_std", "predict_held_out", "predict_held_out_std")
        new = {name: method for name in ("fit", *predictions) if (method := _unwrapped(cls, name))}
        if "predict_held_out" in new and not _declares(cls, "held_out_folds", "predict_held_out"):
            cls.held_out_folds = None
        for name in {"predict_std", "predict_held_out_std"} & new.keys():
            if not _declares(cls, "gives_errors", name):
                cls.gives_errors = True
        for name, method in new.items():
            setattr(cls, name, _fitting(method) if name == "fit" else _predicting(method))


def estimator(name: str, **parameters: Any) -> CateEstimator:
    """An unfitted estimator, by its registered name, with its settings checked."""
    return registry().build("estimator", name, **parameters)


def _unwrapped(cls: type, name: str) -> Any:
    """The method that the class itself or a mixin brings. None if another estimator does."""
    # A mixin's `fit` and `predict` also count where it is listed after the base class.
    placeholder = CateEstimator if name in ("fit", "predict") else None
    owner = next((c for c in cls.__mro__ if name in vars(c) and c is not placeholder), None)
    is_new = owner is cls or (owner is not None and not issubclass(owner, CateEstimator))
    return getattr(owner, name) if is_new else None


def _declares(cls: type, tag: str, method: str) -> bool:
    """Whether a tag was set with the method in use, or later, and so speaks of that method."""
    return tag in next(vars(c) for c in cls.__mro__ if tag in vars(c) or method in vars(c))


def _own_threads(estimator: CateEstimator) -> AbstractContextManager[None]:
    return threads(estimator.get_params().get("n_jobs"))


def _fitting(method: Callable[..., Any]) -> Any:
    @wraps(method)
    def fit(self: CateEstimator, sample: Sample) -> CateEstimator:
        if not isinstance(sample, Sample):
            raise InputError("fit takes a Sample. Build one with catebench.Sample.from_frame.")
        self.check_settings()
        if sample.take_up is not None and not self.uses_instrument:
            raise Unsupported(
                f"{type(self).__name__} cannot use an instrument. Use stacked or causal_forest."
            )
        self.sample_ = sample
        with _own_threads(self):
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
        with _own_threads(self):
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
