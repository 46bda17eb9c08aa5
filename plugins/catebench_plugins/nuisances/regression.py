"""Nuisances from the cross-fitted regressors."""

import numpy as np

from catebench import NuisanceLearner, Sample
from catebench.contracts.regressor import Problem
from catebench.fitting.regressors import cross_fit


class LightGbmLearner(NuisanceLearner):
    """LightGBM, cross-fitted over five folds of clusters and stopped early on them."""

    regressor = "lightgbm"

    def predict_held_out(
        self, sample: Sample, target: np.ndarray, weight: np.ndarray, seed: int
    ) -> np.ndarray:
        matrix = sample.control_schema.matrix(sample.controls)
        problem = Problem(matrix, target, weight, sample.cluster, sample.folds(), seed)
        return cross_fit(self.regressor, problem).held_out(matrix, problem.fold)


class BlendLearner(LightGbmLearner):
    """The average of a constant, a sparse smooth model and LightGBM that predicts best."""

    regressor = "blend"
