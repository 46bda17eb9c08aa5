"""The learners that `stacked` blends, each fitted once for every fold."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from catebench import Sample
from catebench.contracts.regressor import CrossFit, Problem
from catebench.core.randomness import generator
from catebench.data.nuisances import propensity_bounds
from catebench.fitting.first_stage import Outcomes, Predict, Selection
from catebench.fitting.regressors import cross_fit
from catebench.stats.averages import mean_with_error, weighted_mean
from catebench.stats.logit import log_odds
from catebench.trees.forest import Forest, ForestSettings
from catebench.trees.targets import Slope
from catebench_plugins.estimators.quieting import quieted
from catebench_plugins.estimators.reductions import r_learner

# Each member's prior concentration. Those that rarely do badly are trusted most.
PRIOR = {
    "outcome models, blended": 0.25,
    "outcome models, by arm": 0.05,
    "outcome model, smooth": 0.15,
    "outcome model, pursuit": 0.1,
    "R-learner on the propensity and the untreated outcome": 0.3,
    "R-learner on the propensity and both outcomes": 0.25,
    "R-learner, smooth": 0.4,
    "R-learner, boosted": 0.15,
    "causal forest": 0.45,
}
_ROWS_FOR_MEANS = 400
_MOST_IN_A_BAG = 100_000  # rows, which bounds the memory of the trees


@dataclass(frozen=True, eq=False)
class Votes:
    """Arrays that end in the axes of folds and rows, or for held-out votes of rows alone."""

    effects: np.ndarray  # by member, in the order of the `prior`, each around its own mean
    apart: np.ndarray  # the T-learner's
    unsupported: np.ndarray  # how far a row is left to the T-learner, from 0 to 1

    def blended(self, level: float, shares: np.ndarray) -> np.ndarray:
        mixed = level + np.tensordot(shares, self.effects, 1)
        return mixed + self.unsupported * (self.apart - mixed)


class Members:
    """`held_out` has their votes on the sample's rows; `y`, `d` and `weight` give the R-loss."""

    def __init__(self, sample: Sample, n_trees: int, seed: int) -> None:
        self._schema, self._outcomes = sample.schema, Outcomes.of(_within_blocks(sample))
        is_learned = sample.known_propensity is None and sample.blocks is None
        self._selection = Selection.of(sample) if is_learned else None
        self._bounds = propensity_bounds(sample.treated_share)
        e = self._selection.held_out.clip(*self._bounds) if self._selection else sample.propensity
        means = self._outcomes.held_out[Outcomes.BLENDED]
        y, d, precision = _residuals(sample, e, *means)
        self.y, self.d = y, d
        # The outcome models' contrasts would be the effect of the instrument.
        self._first = len(self._outcomes.held_out) if sample.compliers else 0
        self.prior = dict([*PRIOR.items()][self._first :])
        problem = Problem.of(sample, sample.schema.matrix(sample.x), seed)
        precise = problem.on(problem.target, precision)
        self.weight, self._overlap = precise.weight, weighted_mean(d**2, sample.weight)

        scores = self._scores(e, means)
        self._on_scores = [
            r_learner("smooth", replace(precise, matrix=scores[..., :width]), y, d)
            for width in (2, 3)
        ]
        self._on_x = [r_learner(name, precise, y, d) for name in ("smooth", "boosted")]
        self._forests = _forests(sample, y, d, self.weight, n_trees, seed)
        self._narrowed = [] if sample.adjusts_for_x_only else self._narrow(sample, problem)
        extrapolates = is_learned and not (self._narrowed or sample.compliers)
        self._doubt = _doubt(sample, self._outcomes) if extrapolates else 0.0
        self._levels, self.held_out = self._centre(sample, problem.fold, seed)

    def by_fold(self, x: pd.DataFrame) -> Votes:
        return self._votes(*self._effects(x), self._levels[..., None])

    def _narrow(self, sample: Sample, problem: Problem) -> list[CrossFit]:
        """The members that see all controls, averaged over those outside the covariate set."""
        wide = sample.control_schema.matrix(sample.controls)
        on_controls, _ = self._from_first_stage(lambda fit: fit.by_fold(wide))
        return [cross_fit("smooth", problem.on(own)) for own in on_controls]

    def _centre(self, sample: Sample, fold: np.ndarray, seed: int) -> tuple[np.ndarray, Votes]:
        """Each model's own level, which the blend's replaces, and the held-out votes around it."""
        rows = generator(seed, "means").permutation(len(sample))[:_ROWS_FOR_MEANS]
        by_fold, _ = self._effects(sample.x.iloc[rows])
        precision = self.weight * self.d**2
        levels = np.average(by_fold, 2, precision[rows])
        effects, propensity = self._effects(sample.x, fold)
        levels += np.average(effects - levels[:, fold], 1, precision)[:, None]
        return levels, self._votes(effects, propensity, levels[:, fold])

    def _votes(self, effects: np.ndarray, propensity: np.ndarray, levels: np.ndarray) -> Votes:
        """The R-loss weights a row by e(1 - e), so it says little where that is small."""
        scarcity = np.clip(1 - propensity * (1 - propensity) / self._overlap, 0, 1)
        return Votes(effects - levels, effects[Outcomes.APART], self._doubt * scarcity)

    def _effects(
        self, x: pd.DataFrame, fold: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The members' effects and the propensity: by fold, or held out for the sample's rows."""
        matrix = self._schema.matrix(x)

        def predict(fit: CrossFit, columns: np.ndarray = matrix) -> np.ndarray:
            return fit.by_fold(columns) if fold is None else fit.held_out(columns, fold)

        if self._narrowed:
            effects, propensity = [predict(fit) for fit in self._narrowed], np.zeros(1)
        else:
            effects, propensity = self._from_first_stage(predict, fold)
        effects += [*map(predict, self._on_x), predict(self._forests, self._schema.codes(x))]
        return np.array(effects), propensity

    def _from_first_stage(
        self, predict: Predict, fold: np.ndarray | None = None
    ) -> tuple[list[np.ndarray], np.ndarray]:
        outcomes, selection = self._outcomes, self._selection
        means = outcomes.predict(predict) if fold is None else outcomes.held_out
        propensity = np.full(means.shape[2:], 0.5)
        if selection:
            propensity = selection.predict(predict) if fold is None else selection.held_out
        scores, effects = (
            self._scores(propensity, means[Outcomes.BLENDED]),
            list(means[:, 1] - means[:, 0]),
        )
        for width, fit in enumerate(self._on_scores, start=2):
            own = scores[..., :width]
            by_fold = (model.predict(part) for model, part in zip(fit.models, own, strict=True))
            effects.append(np.array(list(by_fold)) if fold is None else fit.held_out(own, fold))
        return effects[self._first :], propensity

    def _scores(self, propensity: np.ndarray, means: np.ndarray) -> np.ndarray:
        """Effects often follow the chance of treatment, or the outcome without it. In those few
        dimensions a shape can be learned that would be lost among the covariates."""
        index = log_odds(propensity.clip(*self._bounds)) * (self._selection is not None)
        return np.stack([index, *means], axis=-1)


def _within_blocks(sample: Sample) -> Sample:
    return sample if sample.blocks is None else sample.without_blocks


def _residuals(
    sample: Sample, e: np.ndarray, control: np.ndarray, treated: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The outcome's, with less noise; the treatment's; and each row's precision."""
    expected = e * treated + (1 - e) * control
    y, d = sample.complier_residuals(sample.outcome_within_blocks - expected, sample.treatment - e)
    guess = sample.compliers.effect if sample.compliers else treated - control
    quieter, precision = quieted(sample, y - d * guess, d, expected)
    return d * guess + quieter, d, precision


def _forests(
    sample: Sample, y: np.ndarray, d: np.ndarray, weight: np.ndarray, n_trees: int, seed: int
) -> CrossFit:
    """By fold: out-of-bag predictions would rank like rows by their own outcomes."""
    bag_share = float(np.clip(_MOST_IN_A_BAG / len(sample), 0.01, 0.5))
    settings, fold = (
        ForestSettings(max(n_trees // 4, 1), bag_share=bag_share, for_new_rows=True),
        sample.folds(),
    )
    codes, levels = sample.schema.codes(sample.x), sample.schema.levels

    def fit(held: int) -> Forest:
        rows = fold != held
        target = Slope(y[rows], d[rows], weight[rows])
        return Forest(codes[rows], levels, target, sample.cluster[rows], settings, seed + held)

    return CrossFit([fit(held) for held in range(fold.max() + 1)])


def _doubt(sample: Sample, outcomes: Outcomes) -> float:
    """How little the larger arm's model is shown to carry over to the smaller arm, from 0 to 1.

    Beyond the overlap, the other members continue the effect, which is right if both arms follow
    one surface. The T-learner continues each arm's outcome. The slope of the smaller arm's outcome
    on the larger arm's model is 1 in the first case; three standard errors are taken off it.
    """
    smaller = int(sample.treated_share < 0.5)
    rows = sample.treatment == smaller
    weight, predicted = sample.weight[rows], outcomes.held_out[Outcomes.APART, 1 - smaller, rows]
    x, y = (values - weighted_mean(values, weight) for values in (predicted, sample.outcome[rows]))
    if not (varies := x != 0).any():
        return 0.0
    parts = y[varies] / x[varies], (weight * x**2)[varies], sample.cluster[rows][varies]
    slope, error = mean_with_error(*parts)
    return float(np.clip(np.nan_to_num(1 - slope + 3 * error, nan=1), 0, 1))
