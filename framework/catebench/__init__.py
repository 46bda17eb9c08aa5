"""Who gains from a treatment, and which estimator of conditional effects to trust.

The names below are imported on first use, so that the command line starts quickly.
"""

import importlib
from typing import TYPE_CHECKING, Any

from catebench.core.errors import InputError, Unsupported
from catebench.core.hookspecs import hookimpl

if TYPE_CHECKING:
    from catebench.contracts.analysis import Analysis, Findings
    from catebench.contracts.design import Design, Draw
    from catebench.contracts.estimator import CateEstimator
    from catebench.contracts.estimator_checks import check_estimator
    from catebench.contracts.held_out import HeldOut
    from catebench.contracts.nuisance_learner import NuisanceLearner
    from catebench.core.registry import estimator, nuisance_learner
    from catebench.data.sample import Sample
    from catebench.data.study import Study
    from catebench.library.compare import compare

__version__ = "0.3.0"
__all__ = [
    "Analysis",
    "CateEstimator",
    "Design",
    "Draw",
    "Findings",
    "HeldOut",
    "InputError",
    "NuisanceLearner",
    "Sample",
    "Study",
    "Unsupported",
    "check_estimator",
    "compare",
    "estimator",
    "hookimpl",
    "nuisance_learner",
]

_MODULES = {
    "Analysis": "contracts.analysis",
    "CateEstimator": "contracts.estimator",
    "Design": "contracts.design",
    "Draw": "contracts.design",
    "Findings": "contracts.analysis",
    "HeldOut": "contracts.held_out",
    "NuisanceLearner": "contracts.nuisance_learner",
    "Sample": "data.sample",
    "Study": "data.study",
    "check_estimator": "contracts.estimator_checks",
    "compare": "library.compare",
    "estimator": "core.registry",
    "nuisance_learner": "core.registry",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'catebench' has no attribute '{name}'")
    return getattr(importlib.import_module(f"catebench.{_MODULES[name]}"), name)
