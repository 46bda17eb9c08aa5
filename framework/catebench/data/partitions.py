"""The strata that a study declares, as rows of a sample."""

import numpy as np
import pandas as pd

from catebench.data.privacy import pooled_levels, rare_levels
from catebench.data.sample import Sample
from catebench.stats.strata import Strata


def declared_strata(sample: Sample) -> dict[str, dict[str, np.ndarray]]:
    """The rows of each stratum, by variable. The propensity's default is its terciles.

    No label names a level that only a few units have.
    """
    partitions = {}
    default = {} if sample.is_simple_trial else {"propensity": "terciles"}
    for name, rule in (default | dict(sample.strata)).items():
        is_score = name == "propensity" and name not in sample.controls
        column = pd.Series(sample.raw_propensity, name=name) if is_score else sample.controls[name]
        if rule == "levels" and rare_levels(column, sample.cluster):
            named = column.map(lambda v: f"{v:g}" if isinstance(v, float) else v, "ignore")
            column = pooled_levels(named, sample.cluster)
        strata = Strata.of(column, rule, sample.weight)
        codes = strata.assign(column)
        groups = {label: np.flatnonzero(codes == code) for code, label in enumerate(strata.labels)}
        partitions[str(name)] = {
            k: rows for k, rows in groups.items() if len(rows) or k != "missing"
        }
    return partitions
