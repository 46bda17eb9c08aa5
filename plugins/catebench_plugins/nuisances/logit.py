"""The stepwise logit as a propensity score."""

import numpy as np
import pandas as pd
from scipy.special import expit

from catebench import Sample
from catebench.core.cache import Arrays
from catebench.core.fingerprint import fingerprint
from catebench.core.setting_checks import MAX_TREES, require_count, require_names, require_number
from catebench.data.columns import find_columns
from catebench.data.privacy import TOO_FEW, singles_out
from catebench.fitting.forest_learner import ForestLearner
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

    def check_settings(self) -> None:
        super().check_settings()
        require_names("nuisance.baseline", self.baseline)
        require_number("nuisance.linear", self.linear, 0)
        require_number("nuisance.second_order", self.second_order, 0)
        require_count("nuisance.max_second_order", self.max_second_order, 0, 1000)
        require_count("nuisance.n_trees", self.n_trees, 1, MAX_TREES)

    def predict_propensity(self, sample: Sample, seed: int) -> np.ndarray:
        return expit(self._fitted(sample)["index"])

    def propensity_logit(self, sample: Sample) -> tuple[np.ndarray, pd.DataFrame]:
        fitted = self._fitted(sample)
        table = pd.DataFrame({name: fitted[name] for name in ("term", "stage", "estimate", "se")})
        is_rare = fitted["is_rare"]
        table.loc[is_rare, ["term", "estimate", "se"]] = [f"({TOO_FEW})", np.nan, np.nan]
        return fitted["index"], table

    def _fitted(self, sample: Sample) -> Arrays:
        """One search serves the nuisances and the analyses of all cells, whatever their trees."""

        def compute() -> Arrays:
            numeric = sample.control_schema.numeric(sample.controls)
            search, is_plain = self.search(sample), not (sample.is_weighted or sample.is_clustered)
            table = search.coefficients(list(numeric), None if is_plain else sample.cluster)
            columns = {name: np.array(list(table[name])) for name in table}
            factors = [numeric.iloc[:, list(term)].to_numpy() for term in search.terms]
            is_rare = [
                any(singles_out(values, sample.cluster) for values in (*f.T, f.prod(axis=1)))
                for f in factors
            ]
            return {"index": search.fit.index, "is_rare": np.array(is_rare), **columns}

        key = fingerprint(sample.data_hash, self.clone(n_trees=1), "search")
        return sample.cache.get(key, compute)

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
            sample.weight * sample.assignments_per_row,  # Likelihood ratios count those.
            list(np.flatnonzero(in_baseline)),
            (self.linear, self.second_order),
            self.max_second_order,
        )
