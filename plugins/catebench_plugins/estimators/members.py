"""The learners that `stacked` blends, each fitted once for every fold."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from catebench import Sample
from catebench.contracts.regressor import CrossFit, Problem
from catebench.data.sample import propensity_bounds
from catebench.fitting.regressors import blend, combine, cross_fit
from catebench.stats.averages import mean_with_error, weighted_mean
from catebench.trees.forest import Forest, ForestSettings
from catebench.trees.targets import Slope
from catebench_plugins.estimators.reductions import arm_models, narrowed, r_learner, x_learner

_FOR_ARMS, _FOR_RESIDUALS = ("smooth", "lightgbm"), ("smooth", "lightgbm", "tree", "lasso")
# Each member's prior concentration. The two that rarely do badly are trusted most.
PRIOR = {
    "T-learner": 0.15,
    "X-learner, smooth": 0.5,
    "X-learner, lightgbm": 0.15,
    "R-learner, smooth": 0.2,
    "R-learner, lightgbm": 0.15,
    "R-learner, tree": 0.15,
    "R-learner, lasso": 0.15,
    "causal forest": 0.5,
}


@dataclass(frozen=True, eq=False)
class Votes:
    effects: np.ndarray  # by member, in the order of `PRIOR`; then perhaps by fold; then by row
    unsupported: np.ndarray | float  # how far each row is left to the T-learner, from 0 to 1

    def blended(self, level: float, shares: np.ndarray) -> np.ndarray:
        mixed = level + np.einsum("m,m...->...", shares, self.effects)
        return mixed + self.unsupported * (self.effects[0] - mixed)


class Members:
    """`held_out` has their votes on the sample's rows, and `residuals` the R-loss's two parts."""

    def __init__(self, sample: Sample, n_trees: int, seed: int) -> None:
        self._schema, treatment = sample.schema, sample.treatment
        wide = narrow = Problem.of(sample, sample.control_schema.matrix(sample.controls), seed)
        if not sample.adjusts_for_x_only:
            narrow = Problem.of(sample, sample.schema.matrix(sample.x), seed)
        is_learned = sample.known_propensity is None and sample.blocks is None
        self._selection = cross_fit("blend" if is_learned else "mean", wide.on(treatment))
        selection = self._selection.held_out(wide.matrix, wide.fold)
        bounds = propensity_bounds(sample.treated_share)
        propensity = selection.clip(*bounds) if is_learned else sample.propensity

        arms = {name: arm_models(name, wide, treatment) for name in _FOR_ARMS}
        crossed = {k: x_learner(k, wide, treatment, self._selection, arms[k]) for k in _FOR_ARMS}
        best_arms = [
            blend([fits[arm] for fits in arms.values()], wide.on(wide.target, treatment == arm))
            for arm in (0, 1)
        ]
        self.residuals = y, d = _residuals(sample, wide, propensity, crossed["smooth"])
        self._fits = [
            narrowed("lightgbm", combine([-1, 1], best_arms), wide, narrow),
            *(narrowed(name, fit, wide, narrow) for name, fit in crossed.items()),
            *(r_learner(name, narrow, y, d) for name in _FOR_RESIDUALS),
        ]
        codes = sample.schema.codes(sample.x)
        self._forests = _forests(sample, codes, y, d, n_trees, seed)

        self._overlap = weighted_mean(d**2, sample.weight)
        self._doubt = _doubt(sample, wide, best_arms) if is_learned and narrow is wide else 0.0
        effects = [fit.held_out(narrow.matrix, narrow.fold) for fit in self._fits]
        effects.append(self._forests.held_out(codes, narrow.fold))
        self.held_out = Votes(np.array(effects), self._unsupported(selection))

    def by_fold(self, x: pd.DataFrame) -> Votes:
        matrix = self._schema.matrix(x)
        effects = [fit.by_fold(matrix) for fit in self._fits]
        effects.append(self._forests.by_fold(self._schema.codes(x)))
        unsupported = self._unsupported(self._selection.by_fold(matrix)) if self._doubt else 0.0
        return Votes(np.array(effects), unsupported)

    def _unsupported(self, propensity: np.ndarray) -> np.ndarray:
        """The R-loss weights a row by e(1 - e), so it says little where that is small."""
        return self._doubt * np.clip(1 - propensity * (1 - propensity) / self._overlap, 0, 1)


def _residuals(
    sample: Sample, wide: Problem, propensity: np.ndarray, first_guess: CrossFit
) -> tuple[np.ndarray, np.ndarray]:
    """With a first guess of the effect taken out, the outcome is less noisy to learn from, and an
    error in the propensity no longer biases the R-loss by the whole effect."""
    guess, share = first_guess.held_out(wide.matrix, wide.fold), sample.treated_share
    guess = (guess + weighted_mean(guess, sample.weight)) / 2
    baseline = cross_fit("blend", wide.on(wide.target - (sample.treatment - share) * guess))
    y = wide.target - baseline.held_out(wide.matrix, wide.fold) - (propensity - share) * guess
    return y, sample.treatment - propensity


def _forests(
    sample: Sample, codes: np.ndarray, y: np.ndarray, d: np.ndarray, n_trees: int, seed: int
) -> CrossFit:
    """By fold: out-of-bag predictions would rank like rows by their own outcomes."""
    fold, settings = sample.folds(), ForestSettings(max(n_trees // 2, 1))

    def fit(held: int) -> Forest:
        rows = fold != held
        target, cluster = Slope(y[rows], d[rows], sample.weight[rows]), sample.cluster[rows]
        return Forest(codes[rows], sample.schema.levels, target, cluster, settings, seed + held)

    return CrossFit([fit(held) for held in range(fold.max() + 1)])


def _doubt(sample: Sample, wide: Problem, arms: list[CrossFit]) -> float:
    """How little the larger arm's model is shown to carry over to the smaller arm, from 0 to 1.

    Beyond the overlap, the other members continue the effect, which is right if both arms follow
    one surface. The T-learner continues each arm's outcome. The slope of the smaller arm's outcome
    on the larger arm's model is 1 in the first case; three standard errors are taken off it.
    """
    smaller = int(sample.treated_share < 0.5)
    rows = sample.treatment == smaller
    weight, predicted = (
        sample.weight[rows],
        arms[1 - smaller].held_out(wide.matrix, wide.fold)[rows],
    )
    x, y = (values - weighted_mean(values, weight) for values in (predicted, wide.target[rows]))
    if not (varies := x != 0).any():
        return 0.0
    parts = y[varies] / x[varies], (weight * x**2)[varies], sample.cluster[rows][varies]
    slope, error = mean_with_error(*parts)
    return float(np.clip(np.nan_to_num(1 - slope + 3 * error, nan=1), 0, 1))
