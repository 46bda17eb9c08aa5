"""The propensity and the outcome means: held out, fitted on demand, and shared."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from catebench.configurable import Configurable
from catebench.fingerprint import fingerprint
from catebench.parallel import threads
from catebench.sampling import derive_seed
from catebench.stats.logit import fit_logit, log_odds, logistic
from catebench.stats.ridge import held_out_ridge
from catebench.trees.forest import Forest, ForestSettings
from catebench.trees.targets import Mean

if TYPE_CHECKING:
    from catebench.sample import Sample

# No row's inverse-propensity weight may exceed this multiple of its arm's under random assignment.
MAX_RELATIVE_WEIGHT = 25
MAX_TREND_COLUMNS = 500


def propensity_bounds(treated_share: float) -> tuple[float, float]:
    return treated_share / MAX_RELATIVE_WEIGHT, 1 - (1 - treated_share) / MAX_RELATIVE_WEIGHT


class NuisanceLearner(Configurable):
    """Predicts a target from `sample.controls`, for each row without using its cluster."""

    def predict_held_out(
        self, sample: "Sample", target: np.ndarray, weight: np.ndarray, seed: int
    ) -> np.ndarray:
        """One prediction per row. Rows of zero `weight` are predicted but not learned from."""
        raise NotImplementedError

    def predict_propensity(self, sample: "Sample", seed: int) -> np.ndarray:
        return self.predict_held_out(sample, sample.treatment, sample.weight, seed)

    def predict_arm_mean(self, sample: "Sample", weight: np.ndarray, seed: int) -> np.ndarray:
        """The outcome's mean in the arm that has the positive weights."""
        return self.predict_held_out(sample, sample.outcome, weight, seed)


class ForestLearner(NuisanceLearner):
    """Honest regression forests, predicted out of bag or, with `folds`, from the other folds."""

    def __init__(self, n_trees: int = 500, min_leaf: int = 2, folds: int = 0) -> None:
        self.n_trees = n_trees
        self.min_leaf = min_leaf
        self.folds = folds

    def predict_held_out(
        self, sample: "Sample", target: np.ndarray, weight: np.ndarray, seed: int
    ) -> np.ndarray:
        if not self.folds:
            return self.forest(sample, target, weight, seed).predict()
        fold, predictions = sample.folds(self.folds), np.empty(len(sample))
        for held in np.unique(fold):
            forest = self.forest(sample, target, weight * (fold != held), seed)
            predictions[fold == held] = forest.predict()[fold == held]
        return predictions

    def predict_propensity(self, sample: "Sample", seed: int) -> np.ndarray:
        """A forest pulls propensities towards their mean, which leaves confounding in the doubly
        robust score. A logit of the treatment on their log odds spreads them out again."""
        propensity = super().predict_propensity(sample, seed)
        if self.folds:  # Each is promised to be predicted by the others alone.
            return propensity
        bounded = log_odds(propensity.clip(*propensity_bounds(sample.treated_share)))
        design = np.column_stack([np.ones(len(sample)), bounded])
        shift, stretch = fit_logit(design, sample.treatment, sample.weight, 1.0).coefficients
        return logistic(shift + stretch * log_odds(propensity)) if stretch > 1 else propensity

    def predict_arm_mean(self, sample: "Sample", weight: np.ndarray, seed: int) -> np.ndarray:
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
        sample: "Sample",
        target: np.ndarray,
        weight: np.ndarray,
        seed: int,
        keep: bool = False,
    ) -> Forest:
        schema, settings = sample.control_schema, ForestSettings(self.n_trees, self.min_leaf)
        codes, mean = schema.codes(sample.controls), Mean(target, weight)
        return Forest(codes, schema.levels, mean, sample.cluster, settings, seed, keep)


class Nuisances:
    """The nuisances of one sample. Its subsets read their rows from here."""

    def __init__(self, sample: "Sample") -> None:
        self.sample = sample
        self._values: dict[str, np.ndarray] = {}

    @cached_property
    def key(self) -> str:
        return fingerprint(self.sample.data_hash, self.sample.seed, self.sample.learner)

    @cached_property
    def propensity_bounds(self) -> tuple[float, float]:
        if self.sample.known_propensity is not None:
            return 0.0, 1.0
        return propensity_bounds(self.sample.treated_share)

    def get(self, name: str) -> np.ndarray:
        if name == "propensity" and self.sample.known_propensity is not None:
            return self.sample.known_propensity
        if name not in self._values:
            key = fingerprint(self.key, name)
            self._values[name] = self.sample.cache.get(key, lambda: {name: self._fit(name)})[name]
        return self._values[name]

    @threads(None)
    def _fit(self, name: str) -> np.ndarray:
        sample, seed = self.sample, derive_seed(self.sample.seed, name)
        if name == "propensity":
            values = sample.learner.predict_propensity(sample, seed)
        elif name == "outcome_mean":
            values = sample.learner.predict_held_out(sample, sample.outcome, sample.weight, seed)
        else:
            in_arm = sample.treatment == (name == "outcome_1")
            values = sample.learner.predict_arm_mean(sample, sample.weight * in_arm, seed)
        values = np.asarray(values, dtype=float)
        if values.shape != (len(sample),) or not np.isfinite(values).all():
            learner = type(sample.learner).__name__
            raise ValueError(f"{learner} must return one finite {name} per row.")
        return values
