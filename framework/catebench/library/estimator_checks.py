"""Small named checks that any estimator should pass. Each failure says how to mend it."""

import pickle
import re
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from catebench.contracts.estimator import CateEstimator
from catebench.core.errors import Unsupported
from catebench.core.randomness import generator
from catebench.core.registry import registry
from catebench.data.sample import Sample
from catebench.fitting.forest_learner import ForestLearner
from catebench.stats.averages import mean_with_error

Candidate = str | type[CateEstimator] | CateEstimator

_COVARIATES = ["age", "income", "city"]


@dataclass(frozen=True)
class CheckResult:
    name: str
    status: str  # passed, skipped or FAILED
    message: str = ""


def check_estimator(estimator: Candidate) -> list[CheckResult]:
    """Run every check on a name, class or instance, and raise AssertionError if any fails."""
    outcomes = list(run_checks(estimator))
    if failed := [outcome for outcome in outcomes if outcome.status == "FAILED"]:
        raise AssertionError("\n".join(f"{outcome.name}: {outcome.message}" for outcome in failed))
    return outcomes


def run_checks(estimator: Candidate) -> Iterator[CheckResult]:
    candidate = registry().instance("estimator", estimator)
    causes: dict[tuple[type, str], str] = {}
    for check in _CHECKS:
        name = check.__name__.strip("_")
        try:
            fault = check(candidate)
        except Unsupported as reason:
            yield CheckResult(name, "skipped", str(reason))
        except Exception as error:
            # Every check fits and predicts, so one fault would fail them all.
            place = _place(error)
            if (first := causes.setdefault((type(error), place), name)) != name:
                yield CheckResult(name, "skipped", f"It meets the failure of {first}.")
            else:
                yield CheckResult(name, "FAILED", _explained(error, place, check))
        else:
            if fault:
                yield CheckResult(name, "FAILED", f"{fault} {check.__doc__}")
            else:
                yield CheckResult(name, "passed")


def _place(error: Exception) -> str:
    """The first line of the estimator's own code that led to an error, if there is one."""
    for frame, line in traceback.walk_tb(error.__traceback__):
        if isinstance(frame.f_locals.get("self"), CateEstimator) and not str(
            frame.f_globals.get("__name__")
        ).startswith("catebench."):
            return f"{Path(frame.f_code.co_filename).name}, line {line}"
    return re.sub(r"\d+|_held_out", "", str(error))


def _explained(error: Exception, place: str, check: Callable[..., object]) -> str:
    where = f" Raised in {place}." if ", line " in place else ""
    advice = "" if check is _shape_and_finiteness else f" {check.__doc__}"
    return f"{type(error).__name__}: {str(error).strip().rstrip('.')}.{where}{advice}"


def _shape_and_finiteness(estimator: CateEstimator) -> str | None:
    """Return one finite number per row, from predict and from predict_held_out."""
    frame = _trial(200)
    model = _fit(estimator, frame)
    for values, count in [(model.predict(frame[:1]), 1), (model.predict_held_out(), len(frame))]:
        if np.shape(values) != (count,) or not np.isfinite(values).all():
            return f"It returned the shape {np.shape(values)} for {count} rows."
    return None


def _text_and_missing_values(estimator: CateEstimator) -> str | None:
    """`self.matrix(x)` gives a numeric matrix without missing values, in fit and in predict."""
    frame = _trial(200).assign(city=np.resize(["north", "south", None], 200))
    frame.loc[::7, "income"] = np.nan
    _fit(estimator, frame).predict(frame.assign(city="unseen", age=np.nan))
    return None


def _cloning(estimator: CateEstimator) -> str | None:
    """Store each parameter unchanged under its own name, and leave it so in fit."""
    before = repr(estimator.get_params())
    if repr(_fit(estimator, _trial(200)).get_params()) != before:
        return "Cloning or fitting changed a parameter."
    return None


def _pickling(estimator: CateEstimator) -> str | None:
    """Keep no lambdas, local classes or open files on the fitted estimator."""
    frame = _trial(200)
    model = _fit(estimator, frame)
    if not np.array_equal(pickle.loads(pickle.dumps(model)).predict(frame), model.predict(frame)):
        return "It predicts differently after pickling."
    return None


def _seeds(estimator: CateEstimator) -> str | None:
    """Draw all randomness from a `seed` parameter or `sample.seed`; sum in a fixed order."""
    frame = _trial(200)
    first, second = (_fit(estimator.clone(n_jobs=jobs), frame).predict(frame) for jobs in (1, 2))
    return None if np.array_equal(first, second) else "Two fits with the same seed differ."


def _inputs_untouched(estimator: CateEstimator) -> str | None:
    """Samples are shared between estimators: copy what you change."""
    sample = _sample(_trial(200))

    def content() -> pd.DataFrame:
        return sample.controls.assign(y=sample.outcome, d=sample.treatment, score=sample.dr_score)

    before = content().copy()
    estimator.clone().fit(sample).predict(sample.x)
    return None if before.equals(content()) else "Fitting or predicting changed the sample."


def _column_and_row_order(estimator: CateEstimator) -> str | None:
    """Take columns by name and encode them as in fit; no row's effect may depend on another."""
    frame = _trial(200)
    model = _fit(estimator, frame)
    some = frame.index[frame["age"] > 0][::-1]
    if not np.allclose(model.predict(frame.loc[some].iloc[:, ::-1]), model.predict(frame)[some]):
        return "Predictions changed with the order or the choice of rows and columns."
    return None


def _weights(estimator: CateEstimator) -> str | None:
    """Pass `sample.weight` to every fit, or raise catebench.Unsupported if `sample.is_weighted`."""
    _require_learning(estimator)
    frame = _trial(1000)
    counts_more = generator(0, "weights").random(len(frame)) < 0.5
    frame = frame.assign(w=np.where(counts_more, 9.0, 1.0))
    frame["y"] += frame["d"] * (6 * counts_more - frame["tau"])
    mean = _fit(estimator, frame, weight="w").predict(frame).mean()
    return (
        None if abs(mean - 5.4) < 1.2 else f"The weighted effect is 5.4, and it found {mean:.1f}."
    )


def _planted_effect(estimator: CateEstimator) -> str | None:
    """Predict the treated less the untreated outcome, in the outcome's units."""
    _require_learning(estimator)
    frame = _trial(1000)
    error = np.mean((_fit(estimator, frame).predict(frame) - frame["tau"]) ** 2)
    limit = 1.25 * frame["tau"].var()
    return None if error < limit else f"Its squared error is {error:.2f}; a constant's is about 1."


def _no_leak(estimator: CateEstimator) -> str | None:
    """Split by `sample.folds()` or `sample.cluster`, or inherit predict_held_out."""
    people = _trial(150)
    frame = people.loc[people.index.repeat(6)].reset_index(names="person")
    rng = generator(0, "leak")
    frame["y"] = 3 * rng.standard_normal(150)[frame["person"]] + rng.standard_normal(len(frame))
    model = _fit(estimator, frame, cluster="person")
    sample, effects = model.sample_, model.predict_held_out()
    product = (effects - effects.mean()) * (sample.dr_score - sample.dr_score.mean())
    mean, error = mean_with_error(product, sample.weight, sample.cluster)
    return "Held-out predictions follow their own cluster's noise." if mean > 3.5 * error else None


def _require_learning(estimator: CateEstimator) -> None:
    if estimator.ignores_data:
        raise Unsupported("It ignores the data by design.")


def _trial(rows: int) -> pd.DataFrame:
    rng = generator(0, "checks", rows)
    frame = pd.DataFrame(rng.standard_normal((rows, 3)), columns=_COVARIATES)
    frame = frame.assign(d=rng.integers(2, size=rows), tau=2 + np.sign(frame["age"]))
    noise = 0.5 * rng.standard_normal(rows)
    return frame.assign(y=0.5 * frame["income"] + frame["d"] * frame["tau"] + noise)


def _sample(frame: pd.DataFrame, cluster: str | None = None, weight: str | None = None) -> Sample:
    return Sample.from_frame(
        frame, "y", "d", _COVARIATES, cluster=cluster, weight=weight, nuisance=ForestLearner(200)
    )


def _fit(estimator: CateEstimator, frame: pd.DataFrame, **roles: str) -> CateEstimator:
    return estimator.clone().fit(_sample(frame, **roles))


_CHECKS: list[Callable[[CateEstimator], str | None]] = [
    _shape_and_finiteness,
    _text_and_missing_values,
    _cloning,
    _pickling,
    _seeds,
    _inputs_untouched,
    _column_and_row_order,
    _weights,
    _planted_effect,
    _no_leak,
]
