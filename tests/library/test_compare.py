import pickle

import numpy as np
import pandas as pd
import pytest

import catebench
from helpers import small, stored_metrics, trial

OPTIONS = {"outcome": "y", "treatment": "d", "covariates": ["a", "b", "c"], "truth": "tau"}
OPTIONS["nuisance"] = catebench.nuisance_learner("forest", n_trees=50)


def flat(level):
    class Flat(catebench.CateEstimator):
        def fit(self, sample):
            pass

        def predict(self, x):
            return np.full(len(x), level)

    return Flat


def test_two_classes_from_one_factory_get_their_own_scores(folder):
    frame = trial(100)
    board = catebench.compare(frame, [flat(100), flat(2)], **OPTIONS)
    assert list(board["estimator"]) == list(board.results) == ["Flat_2", "Flat"]
    assert list(board["cate_mse"]) == pytest.approx([1, ((100 - frame["tau"]) ** 2).mean()])
    assert not list(folder.iterdir())
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(board)), board)
    board.to_parquet("board.parquet")


def test_sets_analyses_and_each_result(folder):
    frame, forest = trial(300), small("causal_forest")
    options = OPTIONS | {"sets": {"right": ["a"], "wrong": ["c"]}, "analyses": ["model"]}
    board = catebench.compare(frame, {"mine": forest}, covariate_sets="each", **options)
    assert list(board.results) == [("mine", "right"), ("mine", "wrong")]
    alone = catebench.analyse(frame, estimator=forest, covariate_set="wrong", **options)
    pd.testing.assert_frame_equal(board.results["mine", "wrong"].predictions, alone.predictions)
    assert list(alone.tables["importances"]["covariate"]) == ["c"]

    assert "mine (right) leads" in board.save("out").read_text()
    saved = pd.read_csv("out/leaderboard.csv")
    assert list(saved["cate_mse"]) == pytest.approx(list(board["cate_mse"]))
    assert len(stored_metrics("out")) == 2
