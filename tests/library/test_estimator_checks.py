"""Each check fails on an estimator with its fault."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor

import catebench
from catebench.library.estimator_checks import run_checks
from helpers import panel, trial


class Sound(catebench.CateEstimator):
    def __init__(self, alpha=1.0):
        self.alpha = alpha

    def fit(self, sample):
        self.model_ = Ridge(self.alpha).fit(self.matrix(sample.x), sample.dr_score, sample.weight)

    def predict(self, x):
        return self.model_.predict(self.matrix(x))


class WrongShape(Sound):
    def predict(self, x):
        return super().predict(x)[:, None]


class Infinite(Sound):
    def predict(self, x):
        return np.full(len(x), np.inf)


class NumbersOnly(Sound):
    def predict(self, x):
        return self.model_.predict(x.to_numpy())


class ChangesItsParameter(Sound):
    def __init__(self, alpha=1.0):
        self.alpha = 2 * alpha


class KeepsALambda(Sound):
    def fit(self, sample):
        super().fit(sample)
        self.link_ = lambda value: value


class Unseeded(Sound):
    def fit(self, sample):
        super().fit(sample)
        self.model_.intercept_ += np.random.default_rng().normal(0, 1e-6)


class ChangesTheSample(Sound):
    def fit(self, sample):
        super().fit(sample)
        sample.controls["age"] += 1


class CentresEachBatch(Sound):
    def predict(self, x):
        return self.model_.predict(self.matrix(x) - self.matrix(x).mean(axis=0))


class IgnoresWeights(Sound):
    def fit(self, sample):
        self.model_ = Ridge().fit(self.matrix(sample.x), sample.dr_score)


class WrongSign(Sound):
    def predict(self, x):
        return -super().predict(x)


class Leaks(Sound):
    def predict_held_out(self):
        matrix = self.matrix(self.sample_.x)
        return KNeighborsRegressor(20).fit(matrix, self.sample_.dr_score).predict(matrix)


@pytest.mark.parametrize(
    ("faulty", "check"),
    [
        (WrongShape, "shape_and_finiteness"),
        (Infinite, "shape_and_finiteness"),
        (NumbersOnly, "text_and_missing_values"),
        (ChangesItsParameter, "cloning"),
        (KeepsALambda, "pickling"),
        (Unseeded, "seeds"),
        (ChangesTheSample, "inputs_untouched"),
        (CentresEachBatch, "column_and_row_order"),
        (IgnoresWeights, "weights"),
        (WrongSign, "planted_effect"),
        (Leaks, "no_leak"),
    ],
)
def test_a_fault_fails_its_check(faulty, check):
    with pytest.raises(AssertionError, match=f"{check}: "):
        catebench.check_estimator(faulty)


def test_a_sound_estimator_passes():
    assert {outcome.status for outcome in run_checks(Sound)} == {"passed"}


def test_compare_takes_a_class_from_a_notebook_and_writes_nothing(folder):
    roles = {"outcome": "y", "treatment": "d", "covariates": "all", "truth": "tau"}
    board = catebench.compare(trial(), ["constant", Sound, WrongShape], **roles)
    assert list(board["estimator"]) == ["Sound", "constant", "WrongShape"]
    assert list(board["tied_with_best"][:2]) == [True, False]
    assert board.at[1, "score_mse_diff"] == pytest.approx(0, abs=1e-12)
    assert "WrongShape.predict returned the shape" in board.at[2, "note"]
    assert not list(folder.iterdir())


def test_compare_skips_with_a_reason_and_counts_failed_replications():
    class NoClusters(Sound):
        def fit(self, sample):
            raise catebench.Unsupported("It cannot honour clusters.")

    class Flaky(Sound):
        def fit(self, sample):
            if sample.seed % 2:
                raise RuntimeError("no luck")
            super().fit(sample)

    roles = {"outcome": "y", "treatment": "d", "covariates": ["a", "b"], "cluster": "id"}
    board = catebench.compare(
        panel(), [Flaky, NoClusters, "zero"], design="empirical", replications=8, **roles
    )
    zero, flaky, skipped = (row for _, row in board.iterrows())
    assert zero["estimator"] == "zero"
    assert 0 < flaky["n_failed"] == 8 - flaky["replications"] and "no luck" in flaky["note"]
    assert (skipped["status"], skipped["note"]) == ("skipped", "It cannot honour clusters.")


class TwoColumns(catebench.CateEstimator):
    def fit(self, sample):
        return self

    def predict(self, x):
        return np.zeros((len(x), 2))


def test_one_root_cause_fails_one_check():
    (failure,) = [outcome for outcome in run_checks(TwoColumns) if outcome.status == "FAILED"]
    assert "returned the shape (1, 2)" in failure.message
