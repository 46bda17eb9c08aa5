"""The stepwise logit, and how far other scores agree with it (Brand and others 2019, 3.2)."""

import numpy as np
import pandas as pd
from scipy.special import expit

from catebench import Analysis, Findings, HeldOut, Sample, Unsupported, nuisance_learner
from catebench.data.naming import Naming
from catebench.fitting.forest_learner import ForestLearner
from catebench.inference.bands import sample_df
from catebench.inference.estimate import Estimate
from catebench.stats.averages import independent_columns
from catebench.stats.balance import balancing_propensity
from catebench.stats.ridge import standardised
from catebench_plugins.analyses.diagnostics.first_stage import add_overlap


class Propensity(Analysis):
    """The stepwise logit's coefficients, its agreement with two other scores, and the overlap."""

    question = "design"
    depends_on = "study"

    def run(self, held_out: HeldOut) -> Findings:
        sample, findings = held_out.sample.whole, Findings()
        columns = sample.control_schema.numeric(sample.controls)
        try:
            index, table = sample.learner.propensity_logit(sample)
        except Unsupported:
            index, table = nuisance_learner("logit").propensity_logit(sample)
        caption = (
            f"The stepwise logit of the treatment, on {len(sample):,} rows before trimming. The "
            "errors take the chosen terms as given. A huge one marks perfect separation."
        )
        df = sample_df(held_out.sample) if sample.is_clustered else np.inf
        rows = [Estimate(row.estimate, row.se, df).row() for row in table.itertuples()]
        intervals = pd.DataFrame(rows, table.index)[["lower", "upper", "p"]]
        table, naming = table.join(intervals), Naming(held_out.study, sample)
        shown = table.assign(term=table["term"].map(naming.term))
        findings.add("logit", table, caption, title="Who gets the treatment", shown=shown)

        design = np.column_stack([np.ones(len(sample)), standardised(columns.to_numpy())])
        design = design[:, independent_columns(design)]
        scores = {
            "stepwise logit": expit(index),
            "forest": with_forests(sample).raw_propensity,
            "covariate balancing": balancing_propensity(design, sample.treatment, sample.weight),
        }
        covariance = np.cov(list(scores.values()), aweights=sample.weight)
        spread = np.sqrt(np.diag(covariance))
        spread[spread < 1e-12] = np.nan
        table = pd.DataFrame(covariance / np.outer(spread, spread), list(scores), list(scores))
        caption = "Correlations between three estimates of the propensity."
        findings.add(
            "score_agreement",
            table.rename_axis("score").reset_index(),
            caption,
            title="Do other propensities agree?",
        )

        counts = [
            [int((s.treatment == arm).sum()) for arm in (1, 0)] for s in (sample, held_out.sample)
        ]
        table = pd.DataFrame(
            {"arm": ["treated", "control"], "before": counts[0], "kept": counts[1]}
        )
        table["trimmed"] = table["before"] - table["kept"]
        findings.metrics["n_trimmed"] = table["trimmed"].sum()
        findings.add(
            "common_support",
            table,
            "Rows before and after trimming.",
            headings={"before": "Before trimming"},
        )
        add_overlap(sample, findings)
        return findings


def with_forests(sample: Sample) -> Sample:
    """The sample with every nuisance from the honest forest."""
    if type(sample.learner) is ForestLearner and sample.known_propensity is None:
        return sample
    return sample.refitted(learner=ForestLearner(), known_propensity=None)
