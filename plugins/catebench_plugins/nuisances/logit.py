"""The stepwise logit as a propensity score."""

import numpy as np

from catebench import Sample
from catebench.core.cache import Arrays
from catebench.core.fingerprint import fingerprint
from catebench.data.columns import find_columns
from catebench.fitting.forest_learner import ForestLearner
from catebench.stats.logit import logistic
from catebench.stats.stepwise import StepwiseLogit


class StepwiseLogitLearner(ForestLearner):
    """The Imbens-Rubin stepwise logit for the propensity, and forests for the outcome means.

    The search starts from `baseline`, by default `data.key_controls`. The two thresholds are
    likelihood ratios. As matching needs, the score is fitted in sample; it sees no outcome.
    """

    def __init__(
        self,
        baseline: list[str] | None = None,
        linear: float = 1.0,
        second_order: float = 3.84,
        max_second_order: int = 40,
        n_trees: int = 500,
    ) -> None:
        super().__init__(n_trees)
        self.baseline = baseline
        self.linear = linear
        self.second_order = second_order
        self.max_second_order = max_second_order

    def predict_propensity(self, sample: Sample, seed: int) -> np.ndarray:
        return logistic(self.findings(sample)["index"])

    def findings(self, sample: Sample) -> Arrays:
        """The fitted `index`, and the columns of the table of coefficients. One search serves
        the nuisances and the analyses of all cells."""

        def compute() -> Arrays:
            names = list(sample.control_schema.numeric(sample.controls))
            search, is_plain = self.search(sample), not (sample.is_weighted or sample.is_clustered)
            table = search.coefficients(names, None if is_plain else sample.cluster)
            columns = {name: np.array(list(table[name])) for name in table}
            return {"index": search.fit.index, **columns}

        return sample.cache.get(fingerprint(sample.data_hash, self, "search"), compute)

    def search(self, sample: Sample) -> StepwiseLogit:
        schema, controls = sample.control_schema, sample.controls
        declared = list(sample.key_controls) if self.baseline is None else self.baseline
        kept = find_columns(controls, declared, "nuisance.baseline", {})
        columns = schema.numeric(controls)
        in_baseline = columns.columns.isin(
            schema.select(kept).numeric(controls).columns if kept else []
        )
        return StepwiseLogit(
            columns.to_numpy(),
            sample.treatment,
            sample.weight * _information_per_row(sample),
            list(np.flatnonzero(in_baseline)),
            (self.linear, self.second_order),
            self.max_second_order,
        )


def _information_per_row(sample: Sample) -> float:
    """Likelihood ratios count independent assignments, by Kish's formula, and not rows."""
    unit = sample.cluster if sample.is_assigned_by_cluster else np.arange(len(sample))
    weight = np.bincount(unit, sample.weight)
    return float(weight.sum() / (weight**2).sum())
