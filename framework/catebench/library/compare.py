"""Compare estimators from Python, with no Hydra, no MLflow and no files."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from catebench.contracts.analysis import Analysis
from catebench.contracts.design import Design
from catebench.contracts.estimator import CateEstimator
from catebench.contracts.measure import Measure
from catebench.contracts.nuisance_learner import NuisanceLearner
from catebench.core.cache import Cache
from catebench.core.errors import InputError
from catebench.core.parallel import threads
from catebench.core.wording import for_reader
from catebench.data.columns import Names
from catebench.library import analysis_result
from catebench.library.analyse import run
from catebench.library.analysis_result import AnalysisResult
from catebench.library.arguments import BOOTSTRAP, MEASURES, Arguments, listed

Candidate = str | CateEstimator | type[CateEstimator]


class Leaderboard(pd.DataFrame):
    """A row per run, best first. A part or a copy of it is a plain DataFrame.

    Attributes:
        results: Each run's `AnalysisResult`, best first, by its estimator's name. With several
            covariate sets, the key is the pair of the estimator's and the set's name.
    """

    results: Mapping[Any, AnalysisResult] = {}

    def save(self, folder: str | Path) -> Path:
        """Write the folder that a sweep writes, or add these runs to one.

        Args:
            folder: Where `report.html`, `leaderboard.csv` and a subfolder per run go.

        Returns:
            The path of the report.
        """
        if not self.results:
            raise InputError("This copy of a leaderboard has no results. Save the original.")
        return analysis_result.save([*self.results.values()], folder)


def compare(
    frame: Any = None,
    estimators: Iterable[Candidate] | Mapping[str, Candidate] = (
        "constant",
        "causal_forest",
        "stacked",
    ),
    *,
    controls: Names | None = None,
    covariate_sets: str | Iterable[str] = "all",
    analyses: Iterable[str | Analysis] = (),
    measures: Iterable[str | Measure] = MEASURES,
    nuisance: str | NuisanceLearner = "blend",
    design: str | Design = "observed",
    splits: int | None = None,
    replications: int | None = None,
    bootstrap: int = BOOTSTRAP,
    refit: bool = True,
    refit_trees: int | None = None,
    store_predictions: bool = False,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = True,
    **data: Any,
) -> Leaderboard:
    """Rank estimators on the same data, folds and nuisances. Nothing is written.

    Args:
        frame: A pandas or polars frame, or the path of any file that the command reads. A
            synthetic design needs none.
        estimators: Registered names, classes or instances. A dict gives each a name of your own.
        controls: Columns to adjust for, which the effect is not modelled on.
        covariate_sets: The names of the `sets` that each estimator runs on, `each` for all of
            them in turn, or `all` for every covariate at once.
        analyses: Registered names, or instances of `Analysis`, to run for each estimator.
        measures: Registered names, or instances of `Measure`, that score each replication.
        nuisance: The learner of the propensity and of the outcome's means.
        design: `observed` for the data as they are, or a Monte Carlo design.
        splits: How often the folds are redrawn for inference, from 1 to 100.
        replications: How often a Monte Carlo design draws new data. On observed data it sets
            `splits`.
        bootstrap: The number of cluster bootstrap draws, for the analyses that need them.
        refit: Whether each bootstrap draw refits the nuisances and the estimator.
        refit_trees: Fewer trees for those refits.
        store_predictions: Whether a Monte Carlo keeps each replication's predictions.
        seed: The seed of everything random.
        n_jobs: The number of threads; by default every core. The numbers do not depend on it.
        progress: Whether long work says how far it has come.
        **data: The `data.` keys of the command, by their names: `outcome`, `treatment`,
            `covariates`, and optionally `cluster`, `weight`, `sets`, `truth` and so on.

    Returns:
        The leaderboard, as a DataFrame whose `results` holds each run. An estimator that fails
        or is skipped has that `status`, and the reason as its `note`.

    Raises:
        InputError: The data or a setting cannot be used. The message names the cause and a cure.
    """
    counts = {"splits": splits, "replications": replications, "bootstrap": bootstrap, "seed": seed}
    counts |= {"refit_trees": refit_trees, "refit": refit, "store_predictions": store_predictions}
    named = estimators if isinstance(estimators, Mapping) else _named(listed(estimators))
    with threads(n_jobs):
        arguments = Arguments(design, nuisance, analyses, measures, counts)
        arguments.read(frame, controls, data)
        sets = arguments.covariate_sets(covariate_sets)
        cells = {
            (name, chosen) if len(sets) > 1 else name: arguments.settings(given, chosen, str(name))
            for name, given in named.items()
            for chosen in sets
        }
        if not cells:
            raise InputError("estimators or covariate_sets is empty. Name at least one of each.")
        cache, results = Cache(), {}
        for number, (key, settings) in enumerate(cells.items(), start=1):
            result = run(settings, cache, f"[{number}/{len(cells)}] {key}", progress)
            results[key] = AnalysisResult(settings, result, n_jobs)

    table = analysis_result.as_sweep([*results.values()]).board
    board = Leaderboard(table.drop(columns=["outcomes", "run"]))
    board["note"] = board["note"].map(for_reader)
    keys = {settings.folder: key for key, settings in cells.items()}
    board.results = {keys[folder]: results[keys[folder]] for folder in table["run"]}
    return board


def _named(candidates: Iterable[Candidate]) -> dict[str, Candidate]:
    named: dict[str, Candidate] = {}
    for position, given in enumerate(candidates, start=1):
        name = given if isinstance(given, str) else getattr(given, "__name__", type(given).__name__)
        named[f"{name}_{position}" if name in named else name] = given
    return named
