import numpy as np
import pytest
import statsmodels.api as sm
from statsmodels.stats.multitest import multipletests

from catebench.fitting.forest_learner import ForestLearner
from helpers import panel, quickly, sample_of, small, trial


def test_effects_and_differences_are_those_of_a_regression_on_the_scores():
    frame = trial(1500).assign(w=lambda f: 1 + (f["c"] > 0))
    groups = {"high": "a > 0", "low": "a <= 0", "odd": "b > 1"}
    result = quickly(frame, ["subgroups"], subgroups=groups, weight="w")
    effects = result.tables["subgroup_effects"].set_index("group")
    tests = result.tables["subgroup_tests"].set_index("test")
    design = sm.add_constant(1.0 * (frame["a"] <= 0))
    fit = sm.WLS(result.predictions["dr_score"], design, frame["w"]).fit(cov_type="HC2")
    for row, place in [(effects.loc["high"], 0), (tests.loc["low less high"], 1)]:
        assert row["estimate"] == pytest.approx(fit.params.iloc[place])
        assert row["se"] == pytest.approx(fit.bse.iloc[place], rel=0.01)
    np.testing.assert_allclose(effects["p_holm"], multipletests(effects["p"], method="holm")[1])
    assert tests.loc["odd less the rest", "p"] > 0.01 > 1e-6 > result.metrics["subgroups_equal_p"]


def test_a_group_without_an_effect_of_its_own_says_why():
    frame = trial(800).assign(took=lambda f: f["d"] * (f["c"] > -1) + (f["c"] > 1.5))
    groups = {"tiny": "a > 2.6", "earners": "y > 0", "takers": "took > 0"}
    table = quickly(frame, ["subgroups"], subgroups=groups).tables["subgroup_effects"]
    assert table["estimate"].isna().all()
    for note, words in zip(table["note"], ["fewer than 5", "move units", "share"], strict=True):
        assert words in note


def test_strata_get_errors_by_cluster():
    frame, options = panel(), {"strata": {"a": "median"}, "propensity": 0.5, "skip_checks": "all"}
    by_person, by_row = (
        quickly(frame, ["subgroups"], cluster=cluster, **options).tables["subgroup_effects"]
        for cluster in ("id", None)
    )
    assert (by_person["se"] > 2 * by_row["se"]).all()


def test_a_cell_of_local_constant_has_the_error_of_a_difference_in_means():
    frame = trial(600)
    model = small("local_constant", strata={"a": [0]}).fit(sample_of(frame, propensity=0.5))
    arms = frame[frame["a"] >= 0].groupby("d")["y"]
    expected = np.sqrt((arms.var() / arms.size()).sum())
    assert model.predict_std(frame[frame["a"] > 0]) == pytest.approx(expected)
    assert model.details()["cells"]["se"].iloc[1] == pytest.approx(expected)


def test_the_joint_test_of_strata_holds_where_one_is_far_noisier():
    def p(seed):
        frame = trial(300, seed)
        frame["y"] = np.exp(2 * frame["b"].clip(-2, 2) + frame["c"]) * np.sign(frame["c"] + 0.1)
        options = {"estimator": "constant", "propensity": 0.5, "nuisance": ForestLearner(10)}
        found = quickly(
            frame, ["subgroups"], strata={"b": "terciles"}, skip_checks="all", **options
        )
        return found.metrics["subgroups_equal_p"]

    assert np.mean([p(seed) < 0.05 for seed in range(40)]) <= 0.1
