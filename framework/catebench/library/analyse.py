"""One run of the command, from Python."""

import warnings
from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any

from catebench.contracts.analysis import Analysis
from catebench.contracts.design import Design
from catebench.contracts.estimator import CateEstimator
from catebench.contracts.measure import Measure
from catebench.contracts.nuisance_learner import NuisanceLearner
from catebench.core.cache import Cache
from catebench.core.errors import InputError
from catebench.core.parallel import threads
from catebench.core.progress import ProgressLines
from catebench.core.wording import for_reader
from catebench.data.columns import Names
from catebench.evaluation.result import Result
from catebench.evaluation.settings import CellSettings
from catebench.library.analysis_result import AnalysisResult
from catebench.library.arguments import ANALYSES, BOOTSTRAP, MEASURES, Arguments


def analyse(
    frame: Any = None,
    outcome: Names | None = None,
    treatment: str | None = None,
    covariates: Names | None = None,
    *,
    controls: Names | None = None,
    estimator: str | CateEstimator | type[CateEstimator] = "stacked",
    analyses: Iterable[str | Analysis] = ANALYSES,
    measures: Iterable[str | Measure] = MEASURES,
    nuisance: str | NuisanceLearner = "blend",
    design: str | Design = "observed",
    covariate_set: str = "all",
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
) -> AnalysisResult:
    """Estimate a treatment's average effect, and who gains from it.

    This does what one run of the command does, with the same numbers, and writes nothing.

    Args:
        frame: A pandas or polars frame, or the path of any file that the command reads. A
            synthetic design needs none.
        outcome: The outcome's column, or a list of several.
        treatment: The treatment's column.
        covariates: The columns that the effect may vary with: names, patterns such as `earn*`,
            or `all` for every column without a role.
        controls: More columns to adjust for, which the effect is not modelled on.
        estimator: A registered name, or an estimator such as
            `catebench.estimator("tree", min_leaf=20)`.
        analyses: Registered names, or analyses such as
            `catebench.plugin("analysis", "heterogeneity", groups=5)`. With `estimator="constant"`,
            an empty list is the quick way to the average effects.
        measures: Registered names, or instances of `Measure`, that score each replication.
        nuisance: The learner of the propensity and of the outcome's means.
        design: `observed` for the data as they are, or a Monte Carlo design.
        covariate_set: The name of one of `sets`, to let the effect vary with only those columns.
        splits: How often the folds are redrawn for inference, from 1 to 100. By default it
            depends on the size of the data.
        replications: How often a Monte Carlo design draws new data. On observed data it sets
            `splits`.
        bootstrap: The number of cluster bootstrap draws, for the analyses that need them.
        refit: Whether each bootstrap draw refits the nuisances and the estimator.
        refit_trees: Fewer trees for those refits.
        store_predictions: Whether a Monte Carlo keeps each replication's predictions.
        seed: The seed of everything random.
        n_jobs: The number of threads; by default every core. The numbers do not depend on it.
        progress: Whether long work says how far it has come.
        **data: Any other `data.` key of the command, by its name: `cluster`, `weight`,
            `propensity`, `blocks`, `treated`, `control`, `sets`, `missing` and so on.

    Returns:
        The metrics, tables, figures, predictions and model. An analysis that fails loses only
        itself, with a warning.

    Raises:
        InputError: The data or a setting cannot be used. The message names the cause and a cure.
    """
    counts = {"splits": splits, "replications": replications, "bootstrap": bootstrap, "seed": seed}
    counts |= {"refit_trees": refit_trees, "refit": refit, "store_predictions": store_predictions}
    with threads(n_jobs):
        arguments = Arguments(design, nuisance, analyses, measures, counts)
        roles = {"outcome": outcome, "treatment": treatment, "covariates": covariates}
        arguments.read(frame, controls, roles | data)
        names = arguments.covariate_sets(covariate_set)
        if len(names) != 1:
            raise InputError("covariate_set takes one name. For several, use catebench.compare.")
        settings = arguments.settings(estimator, names[0])
        result = run(settings, Cache(), settings["estimator"]["name"], progress)
    if result.status == "skipped":
        raise InputError(result.reason)
    if result.error is not None:
        raise result.error
    if result.reason:
        warnings.warn(for_reader(result.reason), stacklevel=2)
    return AnalysisResult(settings, result, n_jobs)


def run(settings: CellSettings, cache: Cache, title: str, progress: bool) -> Result:
    lines = ProgressLines(title)
    with lines if progress else nullcontext():
        cell = settings.cell(cache=cache, progress=lines)
        cell.draw(0)  # Bad data or a bad design raise here, instead of failing every cell.
        return cell.run()
