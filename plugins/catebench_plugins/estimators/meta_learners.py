"""Learners that reduce the CATE to regressions, over any regressor.

Each keeps one model per fold of clusters. A training row is predicted by the model that left its
fold out, and a new row by the mean of all.
"""

from typing import Any, Self

import numpy as np
import pandas as pd

from catebench import CateEstimator, Sample, nuisance_learner
from catebench.contracts.regressor import CrossFit, Problem
from catebench.core.randomness import derive_seed
from catebench.data.sample import N_FOLDS
from catebench.fitting.regressors import cross_fit, find_regressor
from catebench_plugins.estimators.reductions import (
    narrowed,
    r_learner,
    s_learner,
    t_learner,
    x_learner,
)


class _MetaLearner(CateEstimator):
    held_out_folds = N_FOLDS

    def __init__(self, regressor: Any = "blend", seed: int = 0, n_jobs: int | None = None) -> None:
        self.regressor = regressor
        self.seed = seed
        self.n_jobs = n_jobs

    def check_settings(self) -> None:
        super().check_settings()
        find_regressor(self.regressor)

    def reduce(self, sample: Sample, outcome: Problem) -> CrossFit:
        """The effect's models, from the regression of the outcome on the covariates."""
        raise NotImplementedError

    def fit(self, sample: Sample) -> Self:
        seed = derive_seed(self.seed, "regressor")
        self.models_ = self.reduce(sample, Problem.of(sample, self.matrix(sample.x), seed))
        return self

    def predict(self, x: pd.DataFrame) -> np.ndarray:
        return self.models_.predict(self.matrix(x))

    def predict_held_out(self) -> np.ndarray:
        return self.models_.held_out(self.matrix(self.sample_.x), self.sample_.folds())


class _OutcomeLearner(_MetaLearner):
    """Contrasts outcome models, which must therefore see every control."""

    def fit(self, sample: Sample) -> Self:
        if sample.adjusts_for_x_only or sample.is_simple_trial:
            return super().fit(sample)
        seed = derive_seed(self.seed, "regressor")
        wide = Problem.of(sample, sample.control_schema.matrix(sample.controls), seed)
        narrow = Problem.of(sample, self.matrix(sample.x), seed)
        self.models_ = narrowed(self.regressor, self.reduce(sample, wide), wide, narrow)
        return self


class SLearner(_OutcomeLearner):
    """One outcome model with the treatment as a covariate, evaluated with and without it."""

    def reduce(self, sample: Sample, outcome: Problem) -> CrossFit:
        return s_learner(self.regressor, outcome, sample.treatment)


class TLearner(_OutcomeLearner):
    """The difference of the two arms' outcome models."""

    def reduce(self, sample: Sample, outcome: Problem) -> CrossFit:
        return t_learner(self.regressor, outcome, sample.treatment)


class XLearner(_OutcomeLearner):
    """Each arm's outcomes less the other arm's model, regressed and blended by the propensity."""

    def reduce(self, sample: Sample, outcome: Problem) -> CrossFit:
        return x_learner(self.regressor, outcome, sample.treatment)


class RLearner(_MetaLearner):
    """Minimises the R-loss, (Y - m(x) - (D - e(x)) tau(x))^2, on the shared nuisances."""

    uses_instrument = True

    def reduce(self, sample: Sample, outcome: Problem) -> CrossFit:
        return r_learner(self.regressor, outcome, *sample.residuals)


class DrLearner(_MetaLearner):
    """A regression of the shared doubly robust score."""

    uses_instrument = True

    def reduce(self, sample: Sample, outcome: Problem) -> CrossFit:
        return cross_fit(self.regressor, outcome.on(sample.dr_score))


class LightGbmDml(_MetaLearner):
    """Double machine learning: LightGBM nuisances, and a LightGBM final stage on the R-loss.

    Every stage stops early on folds of whole clusters.
    """

    uses_instrument = True

    def __init__(
        self, regressor: Any = "lightgbm", seed: int = 0, n_jobs: int | None = None
    ) -> None:
        super().__init__(regressor, seed, n_jobs)

    def reduce(self, sample: Sample, outcome: Problem) -> CrossFit:
        self.residuals_ = sample.refitted(learner=nuisance_learner("lightgbm")).residuals
        return r_learner(self.regressor, outcome, *self.residuals_)
