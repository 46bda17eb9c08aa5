"""The hooks of a plugin. Each returns a dict from a name to what it stands for.

A value may also be the text "module:attribute", which is imported only when the name is used.
"""

from typing import Any

import pluggy

hookspec = pluggy.HookspecMarker("catebench")
hookimpl = pluggy.HookimplMarker("catebench")


@hookspec
def catebench_estimators() -> dict[str, Any] | None:
    """Subclasses of `CateEstimator`, for `estimator=NAME`."""


@hookspec
def catebench_regressors() -> dict[str, Any] | None:
    """Subclasses of `Regressor`, for `estimator.regressor=NAME`."""


@hookspec
def catebench_nuisances() -> dict[str, Any] | None:
    """Subclasses of `NuisanceLearner`, for `nuisance=NAME`."""


@hookspec
def catebench_datasets() -> dict[str, Any] | None:
    """Functions that return a `Study`, for `data=NAME`."""


@hookspec
def catebench_designs() -> dict[str, Any] | None:
    """Subclasses of `Design`, for `design=NAME`."""


@hookspec
def catebench_analyses() -> dict[str, Any] | None:
    """Subclasses of `Analysis`, for `analyses=[NAME]`."""


@hookspec
def catebench_measures() -> dict[str, Any] | None:
    """Subclasses of `Measure`, for `measures=[NAME]`."""
