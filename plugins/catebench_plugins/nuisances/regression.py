"""Nuisances from the cross-fitted regressors."""

import numpy as np

from catebench import NuisanceLearner, Sample
from catebench_plugins.regressors import Problem, cross_fit
from catebench_plugins.regressors.folds import CrossFit, blend


class LightGbmLearner(NuisanceLearner):
    """LightGBM, cross-fitted over five folds of clusters and stopped early on them."""

    regressors: tuple[str, ...] = ("lightgbm",)

    def predict_held_out(
        self, sample: Sample, target: np.ndarray, weight: np.ndarray, seed: int
    ) -> np.ndarray:
        matrix = sample.control_schema.matrix(sample.controls)
        problem = Problem(matrix, target, weight, sample.cluster, sample.folds(), seed)
        return self.fit(problem).held_out(matrix, problem.fold)

    def fit(self, problem: Problem) -> CrossFit:
        return blend([cross_fit(regressor, problem) for regressor in self.regressors], problem)


class BlendLearner(LightGbmLearner):
    """The average of a constant, a sparse smooth model and LightGBM that predicts best."""

    regressors = ("mean", "smooth", "lightgbm")
