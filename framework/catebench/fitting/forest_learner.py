"""The default nuisance learner."""

import numpy as np

from catebench.contracts.nuisance_learner import NuisanceLearner
from catebench.data.sample import Sample, propensity_bounds
from catebench.stats.logit import fit_logit, log_odds, logistic
from catebench.stats.ridge import held_out_ridge
from catebench.trees.forest import Forest, ForestSettings
from catebench.trees.targets import Mean

MAX_TREND_COLUMNS = 500


class ForestLearner(NuisanceLearner):
    """Honest regression forests, predicted out of bag or, with `folds`, from the other folds."""

    def __init__(self, n_trees: int = 500, min_leaf: int = 2, folds: int = 0) -> None:
        self.n_trees = n_trees
        self.min_leaf = min_leaf
        self.folds = folds

    def predict_held_out(
        self, sample: Sample, target: np.ndarray, weight: np.ndarray, seed: int
    ) -> np.ndarray:
        if not self.folds:
            return self.forest(sample, target, weight, seed).predict()
        fold, predictions = sample.folds(self.folds), np.empty(len(sample))
        for held in np.unique(fold):
            forest = self.forest(sample, target, weight * (fold != held), seed)
            predictions[fold == held] = forest.predict()[fold == held]
        return predictions

    def predict_propensity(self, sample: Sample, seed: int) -> np.ndarray:
        """A forest pulls propensities towards their mean, which leaves confounding in the doubly
        robust score. A logit of the treatment on their log odds spreads them out again."""
        propensity = super().predict_propensity(sample, seed)
        if self.folds:  # Each is promised to be predicted by the others alone.
            return propensity
        bounded = log_odds(propensity.clip(*propensity_bounds(sample.treated_share)))
        design = np.column_stack([np.ones(len(sample)), bounded])
        shift, stretch = fit_logit(design, sample.treatment, sample.weight, 1.0).coefficients
        return logistic(shift + stretch * log_odds(propensity)) if stretch > 1 else propensity

    def predict_arm_mean(self, sample: Sample, weight: np.ndarray, seed: int) -> np.ndarray:
        """A forest flattens trends. Under confounding that biases the doubly robust score, so
        there it learns only what a linear model leaves."""
        schema, trend = sample.control_schema, np.zeros(len(sample))
        is_narrow = np.maximum(schema.levels, 1).sum() <= MAX_TREND_COLUMNS
        if sample.known_propensity is None and is_narrow:
            fold = sample.folds(self.folds) if self.folds else sample.folds()
            trend = held_out_ridge(schema.matrix(sample.controls), sample.outcome, weight, fold)
        return trend + self.predict_held_out(sample, sample.outcome - trend, weight, seed)

    def forest(
        self,
        sample: Sample,
        target: np.ndarray,
        weight: np.ndarray,
        seed: int,
        keep: bool = False,
    ) -> Forest:
        schema, settings = sample.control_schema, ForestSettings(self.n_trees, self.min_leaf)
        codes, mean = schema.codes(sample.controls), Mean(target, weight)
        return Forest(codes, schema.levels, mean, sample.cluster, settings, seed, keep)
