"""Who is in each quartile of the estimated effect (Brand and others 2019, Table 5)."""

import numpy as np
import pandas as pd

from catebench import Analysis, Findings, HeldOut
from catebench.data.naming import Naming
from catebench.data.partitions import declared_strata
from catebench.data.privacy import too_few
from catebench.stats.quantiles import quantile_groups
from catebench_plugins.analyses.summaries import (
    BLANKS,
    NO_RANKING,
    covariate_columns,
    for_readers,
    group_means,
)


class Quartiles(Analysis):
    """The outcomes, strata and covariates of each quartile of the held-out effect."""

    question = "who"

    def run(self, held_out: HeldOut) -> Findings:
        sample, naming, names = held_out.sample, Naming(held_out.study, held_out.sample), {}
        quartile = quantile_groups(held_out.study.sign * held_out.ranking, sample.weight, 4)
        groups = {f"quartile {q + 1}": np.flatnonzero(quartile == q) for q in np.unique(quartile)}
        columns = {"predicted effect": held_out.effects, "propensity": sample.raw_propensity}
        for name, arm in [("everyone", True), ("treated", sample.treatment == 1)]:
            outcome = np.where(arm, sample.outcome, np.nan)
            columns[f"outcome, {name}: mean"] = outcome
            means = group_means(pd.DataFrame({"": outcome}), groups, sample).iloc[0, 1:]
            centre = means.to_numpy(float)[np.unique(quartile, return_inverse=True)[1]]
            columns[f"outcome, {name}: variance"] = (outcome - centre) ** 2
        for name, strata in declared_strata(sample).items():
            for label, rows in strata.items():
                if not too_few(sample.cluster[rows]):
                    columns[key := f"share with {name}: {label}"] = np.bincount(
                        rows, minlength=len(sample)
                    )
                    names[key] = f"{naming.term(name)}: {naming.stratum(name, label)}"
        everything = pd.concat([pd.DataFrame(columns), covariate_columns(sample)], axis=1)
        findings, table = Findings(), group_means(everything, groups, sample)
        shown = for_readers(table, everything, naming)
        findings.add(
            "quartiles",
            table,
            f"Means within each quartile of the held-out gain, from least to most. {BLANKS}",
            title="Who is in each quartile of the predicted gain",
            shown=shown.replace({"variable": names}).drop_duplicates("variable"),
            instead=NO_RANKING * held_out.is_flat,
        )
        return findings
