"""The covariates as terms that an effect can be regressed on."""

from typing import Any

import numpy as np
import pandas as pd

from catebench.data.privacy import MIN_UNITS, OTHER
from catebench.data.sample import Sample
from catebench.inference.estimate import thin_arm
from catebench.stats.ridge import standardised


def covariate_terms(sample: Sample) -> dict[Any, dict[str, np.ndarray]]:
    """Each covariate's columns: its values, or a dummy per level, and a dummy for missing.

    A term needs enough units of both arms on either side. So rare levels are pooled, and a rare
    dummy has no term. A category's last level that is not rare is its reference.
    """

    def is_common(rows: np.ndarray) -> bool:
        return not any(thin_arm(sample.treatment[r], sample.cluster[r]) for r in (rows, ~rows))

    terms = {}
    for covariate, values in zip(
        sample.schema.covariates, sample.schema.codes(sample.x).T, strict=True
    ):
        name, missing, own = str(covariate.name), np.isnan(values), {}
        if covariate.levels:
            common = _common_levels(sample, values)
            own = {f"{name}={covariate.levels[level]}": values == level for level in common[:-1]}
            if len(common) and is_common(rare := ~np.isin(values, common) & ~missing):
                own[f"{name}={OTHER}"] = rare
        else:
            filled = np.where(missing, covariate.median, values)
            # If most rows share one value, it is the median.
            if not thin_arm(
                *(v[filled != covariate.median] for v in (sample.treatment, sample.cluster))
            ):
                own[name] = filled
        if missing.any() and is_common(missing):
            own[f"{name} missing"] = missing
        terms[covariate.name] = own
    return terms


def _common_levels(sample: Sample, values: np.ndarray) -> np.ndarray:
    units = pd.DataFrame({"level": values, "arm": sample.treatment, "unit": sample.cluster})
    by_arm = units.drop_duplicates().groupby(["level", "arm"]).size().unstack(fill_value=0)
    return by_arm.index[
        by_arm.reindex(columns=[0, 1], fill_value=0).min(axis=1) >= MIN_UNITS
    ].to_numpy(int)


def leading_covariates(sample: Sample, terms: dict[Any, dict[str, np.ndarray]]) -> list[Any]:
    """Those that have terms, the best predictor of the outcome first.

    Choosing by the estimated effects would exaggerate those of the chosen. The outcome in both
    arms together is nearly independent of them, and still moves with an effect modifier.
    """
    d, w = sample.treatment, sample.weight
    means = [np.average(sample.outcome, weights=w * (d == arm)) for arm in (0, 1)]
    outcome = sample.arm_weight * (sample.outcome - np.where(d, means[1], means[0]))
    strength = {
        name: max(abs(outcome @ standardised(1.0 * column, w)) for column in own.values())
        for name, own in terms.items()
        if own
    }
    return sorted(strength, key=lambda name: -strength[name])
