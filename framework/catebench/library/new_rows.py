"""A fitted run's effects, intervals and choices for rows that it has not seen."""

import warnings
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from catebench.contracts.analysis import Analysis
from catebench.core.errors import InputError, Unsupported
from catebench.core.registry import registry
from catebench.data.columns import find_column
from catebench.data.sample import Sample
from catebench.evaluation.average_effects import average_effects
from catebench.evaluation.settings import CellSettings
from catebench.files.loading import read_covariates
from catebench.fitting.fit import Fit
from catebench.stats.averages import critical_value


def effects_for(settings: CellSettings, fit: Fit, frame: Any) -> pd.DataFrame:
    study, sample = fit.draw.study, fit.draw.sample
    if sample.take_up is not None and average_effects(sample)["late"].reason:
        raise InputError("The run's instrument is too weak to estimate any effect on compliers.")
    keys = settings["data"] if settings["data"]["name"] == "file" else {}
    given = read_covariates(frame, sample.schema, study.roles.get("cluster"), keys)
    x = sample.schema.align(given)
    table = pd.DataFrame({"row": np.arange(1, len(x) + 1)})
    notes = _notes(sample, given, x)
    if (cluster := study.roles.get("cluster")) is not None:
        with suppress(InputError):
            table[cluster] = given[find_column(given.columns, cluster)].to_numpy()

    try:
        table["cate"] = fit.model.predict(x)
    except Unsupported as reason:
        raise InputError(str(reason)) from None
    with suppress(Unsupported):
        table["cate_se"] = fit.model.predict_std(x)
        margin, prefix = (
            critical_value(0.95) * table["cate_se"],
            "noise_" * (not fit.model.errors_include_bias),
        )
        table[f"{prefix}lower"], table[f"{prefix}upper"] = (
            table["cate"] - margin,
            table["cate"] + margin,
        )
    if not sample.arms:
        table["treat"] = 1 * (study.sign * table["cate"] > 0)
    analyses = [
        one for one in settings.cell().analyses if type(one).predict is not Analysis.predict
    ]
    if sample.arms and "policy" not in settings["analyses"]:
        analyses.append(registry().build("analysis", "policy", depth=1))
    for analysis in analyses:
        with suppress(Unsupported):
            table = table.assign(**analysis.predict(fit.held_out(), x))
    if count := (notes != "").sum():
        warnings.warn(
            f"Unlike the study's rows: {count:,} of the new. See their note.", stacklevel=4
        )
    return table.assign(note=notes)


def _notes(sample: Sample, given: pd.DataFrame, x: pd.DataFrame) -> np.ndarray:
    """What the model has never seen, for each row."""
    notes = np.full(len(x), "", object)
    for covariate in sample.schema.covariates:
        name = covariate.name
        raw, values, known = given[find_column(given.columns, name)], x[name], sample.x[name]
        is_new = values.isna().to_numpy() & raw.notna().to_numpy()
        if is_new.any() and values.isna().all():
            raise InputError(
                f"No value of '{name}' in the new rows is one of the study's, such as "
                f"'{known.dropna().iloc[0]}'. Code it as the study does."
            )
        found = {"is a new level, and counts as missing": is_new}
        found["is missing"] = raw.isna().to_numpy() & (not covariate.has_missing)
        if covariate.levels is None:
            found["is outside the study's range"] = (
                (values < known.min()) | (values > known.max())
            ).to_numpy()
        for words, rows in found.items():
            notes[rows] += f"; {name} {words}"
    return np.array([note[2:] for note in notes], object)
