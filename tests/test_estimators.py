import numpy as np
import pandas as pd
import pytest
from econml.dml import NonParamDML
from econml.metalearners import TLearner
from lightgbm import LGBMRegressor
from sklearn.linear_model import LinearRegression

import catebench
from catebench.core.randomness import generator
from catebench.core.registry import registry
from catebench_plugins.estimators.econml_adapter import _lookups
from helpers import ESTIMATORS, panel, sample_of, small, trial


def error(model, frame):
    return np.mean((model.predict_held_out() - frame["tau"]) ** 2)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_estimator_passes_the_checks(name):
    statuses = {outcome.status for outcome in catebench.check_estimator(small(name))}
    assert statuses == ({"passed", "skipped"} if name == "zero" else {"passed"})


@pytest.mark.parametrize(
    "name", [name for name in ESTIMATORS if name not in ("zero", "constant", "local_constant")]
)
def test_held_out_predictions_find_a_step(name):
    frame = trial(1000)
    assert error(small(name).fit(sample_of(frame)), frame) < 0.75  # A constant has 1.


@pytest.mark.parametrize(
    "regressor", ["lasso", "smooth", "forest", "tree", "Ridge", LinearRegression()]
)
def test_regressors_by_name(regressor):
    frame = trial(1000)
    assert error(small("r_learner", regressor=regressor).fit(sample_of(frame)), frame) < 0.6


@pytest.mark.parametrize("name", ["x_learner", "t_learner", "stacked", "causal_forest", "econml"])
def test_controls_outside_the_covariate_set_are_adjusted_for(name):
    frame = trial(2000)
    frame["d"] = (generator(0).random(2000) < 1 / (1 + np.exp(-frame["b"]))).astype(int)
    frame["y"] = 2 * frame["b"] + frame["d"] * frame["tau"] + frame["c"]
    model = small(name).fit(sample_of(frame, ["a"], controls=["b"]))
    assert model.predict(frame[["a"]]).mean() == pytest.approx(2, abs=0.35)  # Unadjusted: 3.7.


def test_local_constant_is_the_difference_in_means_of_each_cell():
    frame = trial(900).assign(past=lambda f: f["b"].clip(0).round(2), quarter=np.arange(900) % 3)
    frame["w"] = generator(0).uniform(0.5, 2, 900)
    strata = {"past": "zero_median", "quarter": "levels"}
    sample = sample_of(frame, ["past", "quarter"], propensity=0.5, strata=strata, weight="w")
    model = small("local_constant").fit(sample)
    cell = frame[(frame["past"] == 0) & (frame["quarter"] == 2)]
    means = cell.groupby("d").apply(lambda arm: np.average(arm["y"], weights=arm["w"]))
    assert model.predict(cell) == pytest.approx(means[1] - means[0])
    assert len(model.details()["cells"]) == 9


def test_local_constant_without_an_arm_or_without_strata():
    frame = trial(300)
    frame.loc[frame["c"] > 1, "d"] = 0
    sample = sample_of(frame)
    overall = sample.dr_score.mean()
    model = small("local_constant", strata={"c": [1]}).fit(sample)
    assert model.predict(frame[frame["c"] > 1]) == pytest.approx(overall)
    assert "lacks an arm" in model.details()["cells"]["note"].iloc[-1]
    assert small("local_constant").fit(sample).predict(frame) == pytest.approx(overall)


def test_the_tree_finds_the_step_and_estimates_on_the_other_half():
    frame = trial(3000)
    model = small("tree").fit(sample_of(frame))
    nodes = model.nodes()
    name, _, cut = nodes.at[1, "rule"].split()
    assert name == "a" and abs(float(cut)) < 0.15
    assert nodes.at[0, "n_treated"] + nodes.at[0, "n_control"] == 1500
    rows = model.trees_[0].members[1]
    assert (frame["a"].iloc[rows] <= float(cut)).all()
    assert nodes.at[1, "effect"] == pytest.approx(model.sample_.dr_score[rows].mean())


def test_the_causal_tree_does_not_mistake_confounding_for_heterogeneity():
    frame = trial(4000)
    selective = frame["c"] > 0  # Only here does b drive the treatment.
    frame["d"] = (
        generator(0).random(4000) < 1 / (1 + np.exp(-1.5 * frame["b"] * selective))
    ).astype(int)
    frame["y"] = (
        2 * frame["b"] + frame["d"] * (1 + (frame["a"] > 0)) + generator(1).normal(size=4000)
    )
    nodes = small("causal_tree").fit(sample_of(frame)).nodes()
    assert nodes.at[1, "covariate"] == "a"
    assert list(nodes["effect"][1:3]) == pytest.approx([1, 2], abs=0.45)


def test_lightgbm_dml_agrees_with_econml_on_the_same_nuisances():
    frame = trial(3000)
    model = small("lightgbm_dml").fit(sample_of(frame))
    y, d = model.residuals_
    nuisances = np.column_stack([frame["y"] - y, frame["d"] - d])

    def peer(final):
        dml = NonParamDML(**_lookups(), model_final=final)
        return dml.fit(frame["y"], frame["d"], X=frame[["a", "b", "c"]].to_numpy(), W=nuisances)

    x, boosted = frame[["a", "b", "c"]].to_numpy(), {"num_leaves": 4, "n_jobs": 1, "verbose": -1}
    theirs = peer(LGBMRegressor(n_estimators=30, **boosted)).effect(x)
    assert np.mean((model.predict(frame) - theirs) ** 2) < 0.03
    # With a linear final stage, a fold's model solves exactly econml's problem on its rows.
    linear = small("lightgbm_dml", regressor=LinearRegression()).fit(model.sample_)
    rows = model.sample_.folds() != 0
    exact = NonParamDML(**_lookups(), model_final=LinearRegression())
    exact.fit(frame["y"][rows], frame["d"][rows], X=x[rows], W=nuisances[rows])
    np.testing.assert_allclose(linear.models_.models[0].predict(x), exact.effect(x), atol=1e-6)


def test_the_adapter_takes_any_econml_estimator_or_says_why_not():
    frame = trial(400).assign(w=lambda f: 1 + f["c"].abs())
    model = small("econml", model=TLearner(models=LinearRegression()))
    direct = TLearner(models=LinearRegression()).fit(
        frame["y"], frame["d"], X=frame[["a", "b", "c"]]
    )
    expected = direct.effect(frame[["a", "b", "c"]])
    np.testing.assert_allclose(model.fit(sample_of(frame)).predict(frame), expected)
    with pytest.raises(catebench.Unsupported, match="takes no weights"):
        model.fit(sample_of(frame, weight="w"))
    with pytest.raises(catebench.InputError, match="Name one of econml's"):
        small("econml", model="utilities.os").fit(sample_of(frame))


@pytest.mark.filterwarnings("error:Co-variance matrix")
def test_linear_dml_has_standard_errors_with_a_category():
    frame = trial().assign(c=np.resize(["x", "y", "z"], 600))
    assert 0.1 < small("econml_linear").fit(sample_of(frame)).predict_std(frame).mean() < 0.3


def test_the_bayesian_causal_forest():
    pytest.importorskip("stochtree")
    frame = trial(300)
    model = small("bcf", draws=20).fit(sample_of(frame, ["a"], controls=["b"]))
    assert np.mean((model.predict(frame[["a"]]) - frame["tau"]) ** 2) < 0.4


def test_causal_forest_intervals_cover_on_a_panel_and_need_the_clusters_for_it():
    def coverage(cluster):
        covered = []
        for seed in range(6):
            model = small("causal_forest", n_trees=600).fit(
                sample_of(panel(seed=seed), cluster=cluster)
            )
            new = trial(100, seed=99)
            covered.append(np.abs(model.predict(new)) < 1.96 * model.predict_std(new))
        return np.mean(covered)

    assert coverage("id") > 0.88 > coverage(None) + 0.05


def test_the_average_effect_is_unbiased_under_strong_confounding():
    design = registry().build("design", "nie_wager_c")
    samples = [sample_of(design.simulate(generator(seed), 1000), ["x*"]) for seed in range(10)]
    # Forests alone give 0.72.
    assert np.mean([sample.dr_score.mean() for sample in samples]) == pytest.approx(1, abs=0.09)


def test_importances_name_the_effect_modifier():
    assert small("causal_forest", n_trees=200).fit(sample_of(trial())).importances()["a"] > 0.6


def test_seeds_share_nothing():
    sample = sample_of(trial(200))
    first, second = (
        {
            word
            for batch in small("causal_forest", seed=seed).fit(sample).forest_._batches.values()
            for word in batch.seeds.flat
        }
        for seed in (1, 2)
    )
    assert first and not first & second


def test_stacked_beats_the_forest_on_a_smooth_effect_and_falls_back_without_one():
    def errors(design):
        frame = registry().build("design", design).simulate(generator(0), 1500)
        sample = sample_of(frame, ["x*"])
        stacked, forest = (
            small(name, n_trees=300).fit(sample) for name in ("stacked", "causal_forest")
        )
        return error(stacked, frame) / error(forest, frame), stacked.predict_held_out().std()

    assert errors("nie_wager_d")[0] < 0.4
    assert errors("nie_wager_c")[1] < 0.1


def test_clear_errors_from_the_api():
    with pytest.raises(catebench.InputError, match="Did you mean 'causal_forest'"):
        catebench.estimator("causal_forrest")
    with pytest.raises(catebench.InputError, match="Did you mean 'n_trees'"):
        catebench.estimator("causal_forest", ntrees=5)
    with pytest.raises(catebench.InputError, match="not fitted"):
        small("constant").predict(pd.DataFrame())
    with pytest.raises(catebench.InputError, match="covariate 'c'"):
        small("constant").fit(sample_of(trial(100))).predict(trial(5).drop(columns="c"))


def test_a_causal_tree_that_splits_on_the_propensity_predicts_old_and_new_rows():
    rng, frame = np.random.default_rng(0), trial(4000)
    frame["p"] = 1 / (1 + np.exp(-(frame["a"] + frame["b"] + frame["c"]) / 2))
    frame["d"], effect = 1 * (rng.random(4000) < frame["p"]), 4.0 * (frame["p"] > 0.5)
    frame["y"] = frame["d"] * effect + rng.standard_normal(4000)
    model = small("causal_tree").fit(sample_of(frame, propensity="p"))
    assert model.nodes()["covariate"][1] == "propensity score"
    assert np.mean((model.predict_held_out() - effect) ** 2) < 0.2
    assert np.mean((model.predict(frame) - effect) ** 2) < 1
