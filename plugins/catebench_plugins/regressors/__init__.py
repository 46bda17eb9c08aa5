"""Weighted regressions, fitted once per fold of clusters. Learners and nuisances share them."""

from typing import Any

from threadpoolctl import threadpool_limits

from catebench_plugins.regressors.folds import CrossFit, Problem

__all__ = ["Problem", "cross_fit"]


def cross_fit(regressor: Any, problem: Problem) -> CrossFit:
    """`regressor` is lightgbm, lasso, smooth, forest or mean; or a scikit-learn regressor, as an
    instance or by the name of its class."""
    # Each module is imported on use: LightGBM and scikit-learn take a second or more to load.
    match regressor:
        case "mean":
            from catebench_plugins.regressors.simple import mean as fit
        case "forest":
            from catebench_plugins.regressors.simple import forest as fit
        case "lightgbm":
            from catebench_plugins.regressors.boosting import lightgbm as fit
        case "smooth":
            from catebench_plugins.regressors.smooth import smooth as fit
        case "lasso":
            from catebench_plugins.regressors.scikit import lasso as fit
        case _:
            from catebench_plugins.regressors.scikit import any_regressor

            fit = any_regressor(regressor)
    # Folds share the threads. BLAS gets one, so that its sums are the same on any machine size.
    with threadpool_limits(1, "blas"):
        return fit(problem)
