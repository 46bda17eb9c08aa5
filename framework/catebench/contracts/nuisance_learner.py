"""A nuisance learner predicts the treatment and the outcome from the controls."""

import numpy as np

from catebench.core.configurable import Configurable
from catebench.core.randomness import derive_seed
from catebench.data.sample import Sample


class NuisanceLearner(Configurable):
    """Predicts a target from `sample.controls`, for each row without using its cluster."""

    def predict_held_out(
        self, sample: Sample, target: np.ndarray, weight: np.ndarray, seed: int
    ) -> np.ndarray:
        """One prediction per row. Rows of zero `weight` are predicted but not learned from."""
        raise NotImplementedError

    def predict_propensity(self, sample: Sample, seed: int) -> np.ndarray:
        return self.predict_held_out(sample, sample.treatment, sample.weight, seed)

    def predict_arm_mean(self, sample: Sample, weight: np.ndarray, seed: int) -> np.ndarray:
        """The outcome's mean in the arm that has the positive weights."""
        return self.predict_held_out(sample, sample.outcome, weight, seed)

    def fit_nuisance(self, sample: Sample, name: str) -> np.ndarray:
        seed = derive_seed(sample.seed, name)
        if name == "propensity":
            return self.predict_propensity(sample, seed)
        if name == "outcome_mean":
            return self.predict_held_out(sample, sample.outcome, sample.weight, seed)
        in_arm = sample.treatment == (name == "outcome_1")
        return self.predict_arm_mean(sample, sample.weight * in_arm, seed)
