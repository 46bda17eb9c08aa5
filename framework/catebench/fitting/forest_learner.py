"""Nuisances from honest forests."""

import numpy as np
from scipy.special import expit

from catebench.contracts.nuisance_learner import NuisanceLearner
from catebench.core.setting_checks import MAX_LEAF, MAX_TREES, require_count
from catebench.data.nuisances import propensity_bounds
from catebench.data.sample import Sample
from catebench.stats.cross_fitting import out_of_fold
from catebench.stats.logit import fit_logit, log_odds
from catebench.stats.ridge import held_out_ridge
from catebench.trees.forest import Forest, ForestSettings
from catebench.trees.targets import Mean

MAX_DUMMIES = 500


class ForestLearner(NuisanceLearner):
    """Honest regression forests, predicted out of bag or, with `folds`, from the other folds."""

    def __init__(self, n_trees: int = 500, min_leaf: int = 2, folds: int = 0) -> None:
        self.n_trees = n_trees
        self.min_leaf = min_leaf
        self.folds = folds

    def check_settings(self) -> None:
        require_count("nuisance.n_trees", self.n_trees, 1, MAX_TREES)
        require_count("nuisance.min_leaf", self.min_leaf, 1, MAX_LEAF)
        if self.folds != 0:
            require_count("nuisance.folds", self.folds, 2, 100)

    def predict_held_out(
        self, sample: Sample, target: np.ndarray, weight: np.ndarray, seed: int
    ) -> np.ndarray:
        schema, settings = sample.control_schema, ForestSettings(self.n_trees, self.min_leaf)
        codes = schema.codes(sample.controls)

        def predict(weight: np.ndarray) -> np.ndarray:
            mean = Mean(target, weight)
            return Forest(
                codes, schema.levels, mean, sample.cluster, settings, seed, False
            ).predict()

        if not self.folds:
            return predict(weight)
        fold = sample.folds(self.folds)
        return out_of_fold(fold, lambda held: predict(weight * (fold != held))[fold == held])

    def predict_propensity(self, sample: Sample, seed: int) -> np.ndarray:
        """A forest pulls propensities towards their mean, which leaves confounding in the doubly
        robust score. A logit of the treatment on their log odds spreads them out again."""
        propensity = super().predict_propensity(sample, seed)
        if self.folds:  # Each is promised to be predicted by the others alone.
            return propensity
        bounded = log_odds(propensity.clip(*propensity_bounds(sample.treated_share)))
        design = np.column_stack([np.ones(len(sample)), bounded])
        shift, stretch = fit_logit(design, sample.treatment, sample.weight, 1.0).coefficients
        return expit(shift + stretch * log_odds(propensity)) if stretch > 1 else propensity

    def predict_outcome(self, sample: Sample, weight: np.ndarray, seed: int) -> np.ndarray:
        """A forest flattens trends. Under confounding that biases the doubly robust score, so
        there it learns only what a linear model leaves."""
        trend = np.zeros(len(sample))
        if sample.known_propensity is None:
            fold = sample.folds(self.folds) if self.folds else sample.folds()
            trend = held_out_ridge(_linear_terms(sample), sample.outcome, weight, fold)
        return trend + self.predict_held_out(sample, sample.outcome - trend, weight, seed)


def _linear_terms(sample: Sample) -> np.ndarray:
    """The numbers, a dummy where one is missing, and dummies for the most common levels."""
    schema, columns, levels = sample.control_schema, [], []
    for covariate, values in zip(schema.covariates, schema.codes(sample.controls).T, strict=True):
        missing = np.isnan(values)
        columns += [missing] if covariate.has_missing else []
        if covariate.levels:
            counts = np.bincount(values[~missing].astype(int))
            levels += [(count, level, values) for level, count in enumerate(counts)]
        else:
            columns.append(np.where(missing, covariate.median, values))
    levels.sort(key=lambda one: -one[0])
    columns += [values == level for _, level, values in levels[:MAX_DUMMIES]]
    return np.column_stack(columns).astype(float, copy=False)
