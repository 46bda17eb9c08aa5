"""A nuisance learner predicts the treatment and the outcome from the controls."""

import numpy as np
import pandas as pd

from catebench.core.configurable import Configurable
from catebench.core.errors import Unsupported
from catebench.core.randomness import derive_seed
from catebench.data.assignment import mean_by
from catebench.data.blocks import Blocks
from catebench.data.nuisances import propensity_bounds
from catebench.data.sample import Sample
from catebench.stats.logit import fixed_effects_logit, log_odds


class NuisanceLearner(Configurable):
    """Predicts a target from `sample.controls`, for each row without using its cluster."""

    def predict_held_out(
        self, sample: Sample, target: np.ndarray, weight: np.ndarray, seed: int
    ) -> np.ndarray:
        """One prediction per row. Rows of zero `weight` are predicted but not learned from."""
        raise NotImplementedError

    def predict_propensity(self, sample: Sample, seed: int) -> np.ndarray:
        return self.predict_held_out(sample, sample.treatment, sample.weight, seed)

    def predict_outcome(self, sample: Sample, weight: np.ndarray, seed: int) -> np.ndarray:
        """The outcome's mean among the rows that have a weight: one arm, or both."""
        return self.predict_held_out(sample, sample.outcome, weight, seed)

    def propensity_logit(self, sample: Sample) -> tuple[np.ndarray, pd.DataFrame]:
        """Where the propensity is a logit: its log odds, and its `term`, `estimate` and `se`."""
        raise Unsupported(f"{type(self).__name__} fits no logit.")

    def fit_nuisance(self, sample: Sample, name: str) -> np.ndarray:
        """The `propensity`, `outcome_mean`, `outcome_0` or `outcome_1`, adjusted for blocks."""
        seed = derive_seed(sample.seed, name)
        if sample.blocks is not None:
            within = self._propensity_in_blocks if name == "propensity" else self._outcome_in_blocks
            return within(sample, sample.blocks, name)
        if name == "propensity":
            return self.predict_propensity(sample, seed)
        counts = name == "outcome_mean" or sample.treatment == (name == "outcome_1")
        return self.predict_outcome(sample, sample.weight * counts, seed)

    def _propensity_in_blocks(self, sample: Sample, blocks: Blocks, name: str) -> np.ndarray:
        """Each block's treated share, tilted by what the other controls predict within it."""
        others = [name for name in sample.control_schema.names if name not in blocks.columns]
        index = np.zeros(len(sample))
        if others:
            learned = sample.with_controls(others).refitted(blocks=None).raw_propensity
            index = log_odds(learned.clip(*propensity_bounds(sample.treated_share)))
        return fixed_effects_logit(blocks.level, index, sample.treatment, sample.weight)

    def _outcome_in_blocks(self, sample: Sample, blocks: Blocks, name: str) -> np.ndarray:
        """The learner sees the outcome within blocks, and their levels are then fitted anew."""
        within = sample.without_blocks
        learned = fitted = getattr(within, name)
        if name != "outcome_mean":
            fitted = np.where(sample.treatment, within.outcome_1, within.outcome_0)
        return learned + mean_by(blocks.stratum, sample.outcome - fitted, sample.weight)
