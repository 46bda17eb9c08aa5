"""Compare estimators from Python, with no Hydra, no MLflow and no files."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from catebench.contracts.design import Design
from catebench.contracts.estimator import CateEstimator
from catebench.contracts.nuisance_learner import NuisanceLearner
from catebench.core.cache import Cache
from catebench.core.registry import registry
from catebench.data.study import Study
from catebench.evaluation.cell import Cell
from catebench.evaluation.leaderboard import Entrant, leaderboard

Candidate = str | CateEstimator | type[CateEstimator]


def compare(
    frame: pd.DataFrame | None,
    estimators: Iterable[Candidate] | Mapping[str, Candidate] = (
        "constant",
        "causal_forest",
        "stacked",
    ),
    *,
    design: str | Design = "observed",
    nuisance: str | NuisanceLearner = "forest",
    replications: int | None = None,
    seed: int = 0,
    **roles: Any,
) -> pd.DataFrame:
    """The leaderboard of some estimators on a frame; a synthetic design needs none.

    An estimator is a registered name, a class or an instance. `roles` are the fields of `Study`:
    `outcome`, `treatment`, `covariates`, and optionally `cluster`, `weight`, `truth` and more.
    """
    chosen, learner, cache = built("design", design), built("nuisance", nuisance), Cache()
    study = Study(pd.DataFrame(frame), **roles) if chosen.uses_data else None
    if not isinstance(estimators, Mapping):
        estimators = _named(estimators)
    count = replications or chosen.default_replications
    cells = {
        name: Cell(study, chosen, built("estimator", candidate), "all", learner, (), seed, count)
        for name, candidate in estimators.items()
    }
    entrants = []
    for name, cell in cells.items():
        cell.cache = cache
        cell.draw(0)  # Bad data or a bad design raise here, instead of failing every cell.
        result = cell.run()
        labels = {"estimator": name, "covariates": "all", "design": _name(design)}
        note = " ".join([result.reason, *result.findings.notes]).strip()
        metrics = result.findings.metrics
        entrants.append(Entrant(labels, "", result.status, note, metrics, result.losses))
    return leaderboard(entrants)


def built(kind: str, given: Any) -> Any:
    """An instance, from a registered name, a class or an instance."""
    if isinstance(given, str):
        return registry().build(kind, given)
    return given() if isinstance(given, type) else given


def _name(given: Any) -> str:
    return given if isinstance(given, str) else getattr(given, "__name__", type(given).__name__)


def _named(candidates: Iterable[Candidate]) -> dict[str, Candidate]:
    named: dict[str, Candidate] = {}
    for position, candidate in enumerate(candidates, start=1):
        name = _name(candidate)
        named[f"{name}_{position}" if name in named else name] = candidate
    return named
