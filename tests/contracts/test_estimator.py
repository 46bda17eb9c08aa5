import numpy as np
import pandas as pd
import pytest

import catebench
from helpers import sample_of, small, trial


def test_clear_errors_from_the_api():
    with pytest.raises(catebench.InputError, match="Did you mean 'causal_forest'"):
        catebench.estimator("causal_forrest")
    with pytest.raises(catebench.InputError, match="Did you mean 'n_trees'"):
        catebench.estimator("causal_forest", ntrees=5)
    with pytest.raises(catebench.InputError, match="not fitted"):
        small("constant").predict(pd.DataFrame())
    with pytest.raises(catebench.InputError, match="covariate 'c'"):
        small("constant").fit(sample_of(trial(100))).predict(trial(5).drop(columns="c"))


class MeanScore:
    """A mixin, which knows nothing of the base class."""

    def fit(self, sample):
        self.mean_ = sample.dr_score.mean()

    def predict(self, x):
        return [self.mean_] * x[["a", "b", "c"]].shape[0]


class OwnHeldOut:
    def predict_held_out(self):
        return self.sample_.dr_score


Base = catebench.CateEstimator
Plain = type("Plain", (MeanScore, Base), {})


@pytest.mark.parametrize("bases", [(MeanScore, Base), (Base, MeanScore), (Plain,)])
def test_fit_and_predict_may_come_from_a_mixin(bases):
    sample = sample_of(trial(200))
    model = type("Mixed", bases, {})().fit(sample)
    assert model.predict(trial(3)).tolist() == [sample.dr_score.mean()] * 3
    fold = sample.folds()
    expected = [sample.dr_score[fold != held].mean() for held in fold]
    np.testing.assert_allclose(model.predict_held_out(), expected)


OVERRIDE = {"predict_held_out": OwnHeldOut.predict_held_out}
Declared = type("Declared", (Plain,), OVERRIDE | {"held_out_folds": 3})


@pytest.mark.parametrize(
    ("bases", "body", "folds"),
    [
        ((Plain,), {}, 5),
        ((Plain,), {"held_out_folds": 3}, 3),
        ((Plain,), OVERRIDE, None),
        ((OwnHeldOut, Plain), {}, None),
        ((OwnHeldOut, Plain), {"held_out_folds": 2}, 2),
        ((Declared,), {}, 3),
        ((Declared,), OVERRIDE, None),
        ((type(small("r_learner")),), {}, 5),
        ((type(small("r_learner")),), OVERRIDE, None),
    ],
)
def test_folds_are_promised_only_for_the_method_that_they_were_declared_with(bases, body, folds):
    assert type("Outside", bases, body).held_out_folds == folds


def test_tags_follow_the_class_unless_it_declares_them():
    errors = {"predict_std": lambda self, x: np.ones(len(x))}
    assert not Plain().gives_errors and not Plain().is_thread_safe
    assert type("Outside", (Plain,), errors)().gives_errors
    assert not type("Outside", (Plain,), errors | {"gives_errors": False})().gives_errors
    assert small("constant").is_thread_safe
    assert not type(
        "Outside", (type(small("constant")),), {"is_thread_safe": False}
    )().is_thread_safe


def test_fit_checks_the_settings_before_it_touches_the_sample():
    model = small("causal_forest").set_params(n_trees=10**9)
    with pytest.raises(catebench.InputError, match=r"n_trees is 1000000000\. Give .* to 100,000"):
        model.fit(sample_of(trial(100)))
    assert not hasattr(model, "sample_")
