"""The recommended estimator: an ensemble that adapts to the data without tuning."""

from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from catebench import CateEstimator, Sample
from catebench.core.randomness import derive_seed, generator
from catebench.core.setting_checks import MAX_TREES, require_count
from catebench.data.sample import N_FOLDS
from catebench.stats.averages import mean_with_error, weighted_mean
from catebench.stats.cross_fitting import out_of_fold
from catebench_plugins.estimators.member_shares import posterior_shares
from catebench_plugins.estimators.members import Members

# A trend that is too weak to find is shrunk away by every member. Its variance can be about that
# of the level, and the errors allow for this many.
UNSEEN_TRENDS = 3
_ROWS_AT_ONCE = 50_000
_ROWS_FOR_THE_MEAN = 2000


class Stacked(CateEstimator):
    """A cross-fitted blend of smooth, sparse and boosted learners and the causal forest.

    It fits nuisances of its own, and falls back towards a constant where there is no signal.
    `details()["blend"]` reports the shares. Its standard errors allow for its bias.
    """

    held_out_folds = N_FOLDS
    errors_include_bias = True
    averages_splits = True
    uses_instrument = True

    def __init__(self, n_trees: int = 500, seed: int = 0, n_jobs: int | None = None) -> None:
        self.n_trees = n_trees
        self.seed = seed
        self.n_jobs = n_jobs

    def check_settings(self) -> None:
        super().check_settings()
        require_count("estimator.n_trees", self.n_trees, 1, MAX_TREES)

    def fit(self, sample: Sample) -> Self:
        vars(self).pop("_mean_variance", None)
        self.members_ = Members(sample, self.n_trees, derive_seed(self.seed, "stacked"))
        votes, y, d = self.members_.held_out, self.members_.y, self.members_.d
        members, fold, weight = votes.effects.T, sample.folds(), self.members_.weight
        precision = weight * d**2
        means = [np.average(members[fold == k], 0, precision[fold == k]) for k in np.unique(fold)]
        centred = members - np.array(means)[fold]
        centred[np.abs(centred) <= 1e-10 * np.abs(y).max()] = 0
        prior = np.array([*self.members_.prior.values()])

        def solve(rows: np.ndarray) -> tuple[float, np.ndarray]:
            data = centred[rows], y[rows], d[rows], weight[rows], sample.cluster[rows]
            shares = posterior_shares(*data, prior, generator(self.seed, "blend"))
            left, plain = y / d - members @ shares, sample.weight * d**2
            return _level(left[rows], precision[rows], plain[rows], sample.cluster[rows]), shares

        def predict_fold(held: int) -> np.ndarray:
            """A fold's own outcomes have no say in the blend that predicts it."""
            level, shares = solve(fold != held)
            return votes.blended(level, shares)[fold == held]

        self.level_, self.shares_ = solve(fold >= 0)
        left = y / d - members @ self.shares_
        level_error = mean_with_error(left, sample.weight * d**2, sample.cluster)[1]
        self.floor_ = (1 + UNSEEN_TRENDS) * level_error**2
        self.held_out_ = out_of_fold(fold, predict_fold)
        flat = y - d * weighted_mean(y / d, precision)
        self.losses_ = [
            weighted_mean((flat - d * c) ** 2 - flat**2, sample.weight) for c in centred.T
        ]
        return self

    def predict(self, x: pd.DataFrame) -> np.ndarray:
        parts = (self.members_.by_fold(part) for part in _parts(x))
        return np.concatenate([v.blended(self.level_, self.shares_).mean(axis=0) for v in parts])

    def predict_held_out(self) -> np.ndarray:
        return self.held_out_

    def predict_std(self, x: pd.DataFrame) -> np.ndarray:
        return np.sqrt((self._variance(x, is_held_out=False) + self._mean_variance) / 2)

    def predict_held_out_std(self) -> np.ndarray:
        variance = self._variance(self.sample_.x, is_held_out=True)
        return np.sqrt((variance + weighted_mean(variance, self.sample_.weight)) / 2)

    def details(self) -> dict[str, pd.DataFrame]:
        table = {
            "member": [*self.members_.prior, "constant"],
            "share": self._shares_with_constant,
            "r_loss_diff": [*self.losses_, 0],
        }
        return {"blend": pd.DataFrame(table)}

    def _variance(self, x: pd.DataFrame, is_held_out: bool) -> np.ndarray:
        """Noise, by the jackknife over the folds, and bias, by how far the members disagree.

        One row's figure is itself noisy, so callers average it with the mean.
        """
        variances = []
        for part in _parts(x):
            votes = self.members_.by_fold(part)
            by_fold = votes.blended(self.level_, self.shares_)
            # A held-out row has one fold's model, and not the mean of all.
            noise = by_fold.var(axis=0) * (len(by_fold) - 1 + is_held_out) + self.floor_
            members = np.vstack([votes.effects.mean(axis=1), np.zeros(len(part))])
            gaps = self.level_ + members - by_fold.mean(axis=0)
            bias = np.average(gaps**2, 0, self._shares_with_constant)
            # Where both arms are seen and the noise is small, a member that is far off shows its
            # own error. Beyond the overlap, it may be the one that is right.
            most = 3 * noise + votes.unsupported.mean(axis=0) ** 2 * bias
            variances.append(noise + np.minimum(bias, most))
        return np.concatenate(variances)

    @cached_property
    def _mean_variance(self) -> float:
        rows = generator(self.seed, "variance").permutation(len(self.sample_))[:_ROWS_FOR_THE_MEAN]
        variance = self._variance(self.sample_.x.iloc[rows], is_held_out=False)
        return weighted_mean(variance, self.sample_.weight[rows])

    @property
    def _shares_with_constant(self) -> np.ndarray:
        return np.append(self.shares_, max(1 - self.shares_.sum(), 0))


def _level(left: np.ndarray, precise: np.ndarray, plain: np.ndarray, cluster: np.ndarray) -> float:
    """The precise mean favours quiet rows, whose effects may be smaller than the members show. It
    gives way to the plain one as far as the two differ beyond their noise."""
    level, contrast = weighted_mean(left, precise), plain / plain.sum() - precise / precise.sum()
    terms = np.bincount(cluster, contrast * (left - level))
    return level + terms.sum() * max(1 - terms @ terms / (terms.sum() ** 2 or 1), 0)


def _parts(x: pd.DataFrame) -> list[pd.DataFrame]:
    return [x.iloc[start : start + _ROWS_AT_ONCE] for start in range(0, len(x), _ROWS_AT_ONCE)]
