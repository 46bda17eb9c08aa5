"""The default nuisances."""

import numpy as np

from catebench import NuisanceLearner, Sample
from catebench.core.setting_checks import MAX_TREES, require_count
from catebench.fitting.first_stage import N_BOOSTED, Outcomes, Selection


class BlendLearner(NuisanceLearner):
    """The blend of smooth, sparse and boosted models that predicts best, as in `stacked`.

    `n_trees` is the most that a boosted model may have.
    """

    def __init__(self, n_trees: int = N_BOOSTED) -> None:
        self.n_trees = n_trees

    def check_settings(self) -> None:
        require_count("nuisance.n_trees", self.n_trees, 1, MAX_TREES)

    def fit_nuisance(self, sample: Sample, name: str) -> np.ndarray:
        if sample.blocks is not None:
            return super().fit_nuisance(sample, name)
        if name == "propensity":
            return Selection.of(sample, self.n_trees).held_out
        if name == "outcome_mean":
            e = sample.propensity
            return e * sample.outcome_1 + (1 - e) * sample.outcome_0
        return Outcomes.of(sample, self.n_trees).held_out[Outcomes.BLENDED, int(name[-1])]
