"""Who gains from a treatment, and which estimator of conditional effects to trust.

Start with `analyse` for one study, `compare` for several estimators, and `read` for a file.
The names are imported on first use, so that the command line starts quickly.
"""

import importlib
from typing import TYPE_CHECKING, Any

from catebench.core.errors import InputError, Unsupported
from catebench.core.hookspecs import hookimpl
from catebench.core.version import VERSION

__version__ = VERSION

# Editors and type checkers read these imports; `_MODULES` repeats them for the running program.
if TYPE_CHECKING:
    from catebench.contracts.analysis import Analysis, Findings
    from catebench.contracts.design import Design, Draw
    from catebench.contracts.estimator import CateEstimator, estimator
    from catebench.contracts.held_out import HeldOut
    from catebench.contracts.measure import Measure, Replication
    from catebench.contracts.nuisance_learner import NuisanceLearner
    from catebench.contracts.presentation import Presentation
    from catebench.contracts.regressor import Problem, Regressor
    from catebench.contracts.tree_node import Node
    from catebench.core.registry import nuisance_learner
    from catebench.data.sample import Sample
    from catebench.data.study import Study
    from catebench.files.loading import read
    from catebench.inference.estimate import Estimate
    from catebench.library.analyse import analyse
    from catebench.library.analysis_result import AnalysisResult
    from catebench.library.arguments import plugin
    from catebench.library.compare import Leaderboard, compare
    from catebench.library.estimator_checks import check_estimator
    from catebench.library.predicting import predict
    from catebench.policy.tree import PolicyTree, policy_tree

__all__ = [
    "Analysis",
    "AnalysisResult",
    "CateEstimator",
    "Design",
    "Draw",
    "Estimate",
    "Findings",
    "HeldOut",
    "InputError",
    "Leaderboard",
    "Measure",
    "Node",
    "NuisanceLearner",
    "PolicyTree",
    "Presentation",
    "Problem",
    "Regressor",
    "Replication",
    "Sample",
    "Study",
    "Unsupported",
    "analyse",
    "check_estimator",
    "compare",
    "estimator",
    "hookimpl",
    "nuisance_learner",
    "plugin",
    "policy_tree",
    "predict",
    "read",
]

_MODULES = {
    "Analysis": "contracts.analysis",
    "AnalysisResult": "library.analysis_result",
    "CateEstimator": "contracts.estimator",
    "Design": "contracts.design",
    "Draw": "contracts.design",
    "Estimate": "inference.estimate",
    "Findings": "contracts.analysis",
    "HeldOut": "contracts.held_out",
    "Leaderboard": "library.compare",
    "Measure": "contracts.measure",
    "Node": "contracts.tree_node",
    "NuisanceLearner": "contracts.nuisance_learner",
    "PolicyTree": "policy.tree",
    "Presentation": "contracts.presentation",
    "Problem": "contracts.regressor",
    "Regressor": "contracts.regressor",
    "Replication": "contracts.measure",
    "Sample": "data.sample",
    "Study": "data.study",
    "analyse": "library.analyse",
    "check_estimator": "library.estimator_checks",
    "compare": "library.compare",
    "estimator": "contracts.estimator",
    "nuisance_learner": "core.registry",
    "plugin": "library.arguments",
    "policy_tree": "policy.tree",
    "predict": "library.predicting",
    "read": "files.loading",
}

if not TYPE_CHECKING:  # Seen by a type checker, this would let every misspelt name pass.

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module 'catebench' has no attribute '{name}'")
        return getattr(importlib.import_module(f"catebench.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
