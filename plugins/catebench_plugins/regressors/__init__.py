"""Weighted regressions, fitted once per fold of clusters. Learners and nuisances share them."""

import pkgutil
from typing import Any

from catebench_plugins.regressors.folds import CrossFit, Problem

__all__ = ["Problem", "cross_fit"]

# Each is imported on use: LightGBM and scikit-learn take a second or more to load.
OWN = {
    "lightgbm": "boosting:lightgbm",
    "smooth": "smooth:smooth",
    "lasso": "scikit:lasso",
    "forest": "simple:forest",
    "tree": "simple:tree",
    "mean": "simple:mean",
}


def cross_fit(regressor: Any, problem: Problem) -> CrossFit:
    """`regressor` is one of OWN, or a scikit-learn regressor: an instance, or its class's name."""
    if isinstance(regressor, str) and regressor in OWN:
        return pkgutil.resolve_name(f"{__name__}.{OWN[regressor]}")(problem)
    return pkgutil.resolve_name(f"{__name__}.scikit:any_regressor")(regressor, problem)
