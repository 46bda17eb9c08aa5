"""Who gains from a treatment, and which estimator of conditional effects to trust.

The names below are imported on first use, so that the command line starts quickly.
"""

import importlib
from typing import TYPE_CHECKING, Any

from catebench.errors import InputError, Unsupported
from catebench.hookspecs import hookimpl

if TYPE_CHECKING:
    from catebench.analysis import Analysis, Findings
    from catebench.cate_estimator import CateEstimator
    from catebench.checks import check_estimator
    from catebench.comparison import compare
    from catebench.design import Design, Draw
    from catebench.held_out import HeldOut
    from catebench.nuisance import NuisanceLearner
    from catebench.registry import estimator, nuisance_learner
    from catebench.sample import Sample
    from catebench.study import Study

__version__ = "0.2.0"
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
    "Analysis": "analysis",
    "CateEstimator": "cate_estimator",
    "Design": "design",
    "Draw": "design",
    "Findings": "analysis",
    "HeldOut": "held_out",
    "NuisanceLearner": "nuisance",
    "Sample": "sample",
    "Study": "study",
    "check_estimator": "checks",
    "compare": "comparison",
    "estimator": "registry",
    "nuisance_learner": "registry",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'catebench' has no attribute '{name}'")
    return getattr(importlib.import_module(f"catebench.{_MODULES[name]}"), name)
