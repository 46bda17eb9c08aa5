"""Nuisances from cross-fitted LightGBM."""

import numpy as np

from catebench import NuisanceLearner, Sample
from catebench.contracts.regressor import Problem
from catebench.fitting.regressors import cross_fit


class LightGbmLearner(NuisanceLearner):
    """LightGBM, cross-fitted over five folds of clusters and stopped early on them."""

    def predict_held_out(
        self, sample: Sample, target: np.ndarray, weight: np.ndarray, seed: int
    ) -> np.ndarray:
        matrix = sample.control_schema.matrix(sample.controls)
        problem = Problem(matrix, target, weight, sample.cluster, sample.folds(), seed)
        return cross_fit("lightgbm", problem).held_out(matrix, problem.fold)
