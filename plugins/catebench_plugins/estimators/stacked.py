"""The recommended estimator: an ensemble that adapts to the data without tuning."""

from typing import Self

import numpy as np
import pandas as pd

from catebench import CateEstimator, Sample
from catebench.contracts.regressor import CrossFit, Problem
from catebench.core.randomness import derive_seed, generator
from catebench.core.setting_checks import MAX_TREES, require_count
from catebench.data.sample import N_FOLDS, propensity_bounds
from catebench.fitting.regressors import cross_fit
from catebench.stats.averages import weighted_mean
from catebench.stats.cross_fitting import out_of_fold
from catebench.trees.forest import Forest, ForestSettings
from catebench.trees.targets import Slope
from catebench_plugins.estimators.member_shares import posterior_shares
from catebench_plugins.estimators.reductions import narrowed, r_learner, x_learner

# Each member's prior concentration. The two that rarely do badly are trusted most.
_X_LEARNERS = {"smooth": 0.5, "lightgbm": 0.15}
_R_LEARNERS = {"smooth": 0.2, "lightgbm": 0.15, "tree": 0.15, "lasso": 0.15}
_FOREST = 0.5


class Stacked(CateEstimator):
    """A cross-fitted blend of smooth, linear, boosted and tree learners and the causal forest.

    It fits nuisances of its own, and falls back towards a constant where there is no signal.
    `details()["blend"]` reports the shares.
    """

    held_out_folds = N_FOLDS

    def __init__(self, n_trees: int = 500, seed: int = 0, n_jobs: int | None = None) -> None:
        self.n_trees = n_trees
        self.seed = seed
        self.n_jobs = n_jobs

    def check_settings(self) -> None:
        super().check_settings()
        require_count("estimator.n_trees", self.n_trees, 1, MAX_TREES)

    def fit(self, sample: Sample) -> Self:
        members, y, d = self._fit_members(sample)
        self._blend(sample, members, y, d)
        return self

    def predict(self, x: pd.DataFrame) -> np.ndarray:
        matrix = self.matrix(x)
        members = [member.predict(matrix) for member in self.members_.values()]
        members.append(self.forests_.predict(self.sample_.schema.codes(x)))
        return self.level_ + (np.column_stack(members) * self.shares_).sum(axis=1)

    def predict_held_out(self) -> np.ndarray:
        return self.held_out_

    def details(self) -> dict[str, pd.DataFrame]:
        table = {
            "member": [*self.members_, "causal forest", "constant"],
            "share": [*self.shares_, max(1 - self.shares_.sum(), 0)],
            "r_loss_diff": [*self.losses_, 0],
        }
        return {"blend": pd.DataFrame(table)}

    def _fit_members(self, sample: Sample) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The members' held-out predictions, and the residuals of the outcome and the treatment."""
        seed, treatment = derive_seed(self.seed, "stacked"), sample.treatment
        wide = Problem.of(sample, sample.control_schema.matrix(sample.controls), seed)
        narrow = (
            wide if sample.adjusts_for_x_only else Problem.of(sample, self.matrix(sample.x), seed)
        )
        if sample.known_propensity is None and sample.blocks is None:
            selection = cross_fit("blend", wide.on(treatment))
            estimated = selection.held_out(wide.matrix, wide.fold)
            propensity = estimated.clip(*propensity_bounds(sample.treated_share))
        else:
            selection, propensity = cross_fit("mean", wide.on(treatment)), sample.propensity
        crossed = {name: x_learner(name, wide, treatment, selection) for name in _X_LEARNERS}

        # With a first guess of the effect taken out, the outcome is less noisy to learn from, and
        # an error in the propensity no longer biases the R-loss by the whole effect.
        guess = crossed["smooth"].held_out(wide.matrix, wide.fold)
        guess, share = (guess + weighted_mean(guess, sample.weight)) / 2, sample.treated_share
        baseline = cross_fit("blend", wide.on(wide.target - (treatment - share) * guess))
        y = wide.target - baseline.held_out(wide.matrix, wide.fold) - (propensity - share) * guess
        d = treatment - propensity

        self.members_ = {
            **{f"X-learner, {k}": narrowed(k, fit, wide, narrow) for k, fit in crossed.items()},
            **{f"R-learner, {name}": r_learner(name, narrow, y, d) for name in _R_LEARNERS},
        }
        codes, self.forests_ = sample.schema.codes(sample.x), self._fit_forests(sample, y, d, seed)
        held_out = [fit.held_out(narrow.matrix, narrow.fold) for fit in self.members_.values()]
        return np.column_stack([*held_out, self.forests_.held_out(codes, narrow.fold)]), y, d

    def _fit_forests(self, sample: Sample, y: np.ndarray, d: np.ndarray, seed: int) -> CrossFit:
        """By fold: out-of-bag predictions would rank like rows by their own outcomes."""
        codes, fold = sample.schema.codes(sample.x), sample.folds()
        settings = ForestSettings(max(self.n_trees // 2, 1))

        def fit(held: int) -> Forest:
            rows = fold != held
            target, cluster = Slope(y[rows], d[rows], sample.weight[rows]), sample.cluster[rows]
            return Forest(codes[rows], sample.schema.levels, target, cluster, settings, seed + held)

        return CrossFit([fit(held) for held in range(fold.max() + 1)])

    def _blend(self, sample: Sample, members: np.ndarray, y: np.ndarray, d: np.ndarray) -> None:
        fold, precision = sample.folds(), sample.weight * d**2
        folds = range(fold.max() + 1)
        means = [np.average(members[fold == k], 0, precision[fold == k]) for k in folds]
        centred = members - np.array(means)[fold]
        centred[np.abs(centred) <= 1e-10 * np.abs(members).max()] = 0
        prior = np.array([*_X_LEARNERS.values(), *_R_LEARNERS.values(), _FOREST])

        def solve(rows: np.ndarray) -> tuple[float, np.ndarray]:
            data = centred[rows], y[rows], d[rows], sample.weight[rows], sample.cluster[rows]
            shares = posterior_shares(*data, prior, generator(self.seed, "blend"))
            return weighted_mean((y / d - members @ shares)[rows], precision[rows]), shares

        self.level_, self.shares_ = solve(fold >= 0)

        def predict_fold(held: int) -> np.ndarray:
            """A fold's own outcomes have no say in the blend that predicts it."""
            level, shares = solve(fold != held)
            return level + members[fold == held] @ shares

        self.held_out_ = out_of_fold(fold, predict_fold)
        flat = y - d * weighted_mean(y / d, precision)
        self.losses_ = [
            weighted_mean((flat - d * c) ** 2 - flat**2, sample.weight) for c in centred.T
        ]
