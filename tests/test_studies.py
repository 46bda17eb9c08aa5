"""The data sets and analyses of the two papers."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from catebench import InputError
from catebench.contracts.design import Draw
from catebench.core.randomness import generator
from catebench.core.registry import registry
from catebench.fitting.bootstrap import Bootstrap
from catebench.fitting.fit import Fit
from catebench.stats.balance import arm_moments
from catebench_plugins.datasets.college import _AUTHORS
from catebench_plugins.datasets.jobs_first import _VARIABLES
from helpers import analyse, panel, run, sample_of, small, stored_metrics, study_of, trial


def data(name, **settings):
    return registry().build("data", name, **settings)


def test_nsw_and_cps_have_their_published_differences():
    for name, difference in [("nsw", 1794), ("cps", -8498)]:
        means = data(name).frame.groupby("treat")["re78"].mean()
        assert round(means[1] - means[0]) == difference


def test_the_synthetic_trial_has_the_moments_of_table_2_and_a_true_cate():
    study = data("jobs_first_synthetic")
    frame = study.frame
    assert (len(frame), study.sample.n_clusters) == (33_614, 4802)
    assert [len(study.covariate_set(name)) for name in study.sets] == [2, 13, 68]
    arms = frame.assign(none=frame["earnings"] == 0).groupby("jobs_first")
    assert list(arms["earnings"].mean()) == pytest.approx([1125, 1173], abs=70)
    assert list(arms["earnings"].std()) == pytest.approx([1868, 1789], abs=120)
    assert list(arms["none"].mean()) == pytest.approx([0.55, 0.49], abs=0.02)
    # The same people under a placebo give each treated row's individual effect.
    effects = frame["earnings"] - data("jobs_first_synthetic", effect=0.0).frame["earnings"]
    treated = frame.assign(effect=effects)[frame["jobs_first"] == 1]
    means = treated.groupby(pd.qcut(treated["tau"], 5))[["tau", "effect"]].mean()
    np.testing.assert_allclose(means["effect"], means["tau"], atol=35)


@pytest.fixture
def mdrc():
    """Random values in the layout of MDRC's file."""
    rng = generator(0)
    frame = pd.DataFrame({name: rng.integers(0, 2, 40) * 1.0 for name in _VARIABLES})
    amounts = frame.filter(regex=r"q\d").columns
    frame[amounts] *= rng.integers(1, 5000, (40, len(amounts)))
    frame = frame.assign(pufid=np.arange(40.0), kidcount=[0, 2, np.nan, 1] * 10)
    return frame.rename(columns={"treatmnt": "TREATMNT", "ernq3": "ErnQ3"})


@pytest.mark.parametrize(
    ("suffix", "write"), [("dta", pyreadstat.write_dta), ("xpt", pyreadstat.write_xport)]
)
def test_the_mdrc_file_becomes_person_quarters(mdrc, tmp_path, suffix, write):
    write(mdrc, path := str(tmp_path / f"ctadmrec.{suffix}"))
    frame = (study := data("jobs_first", path=path)).frame
    assert len(study.sample) == 280 and len(study.covariate_set("decent")) == 13
    third = frame[frame["quarter"] == 3]
    assert list(third["earnings"]) == list(mdrc["ErnQ3"])
    assert list(third["poverty_line"][:2]) == [(7890 + 2720) / 4, (7890 + 2 * 2720) / 4]
    assert third["poverty_line_extra_child"].iloc[1] == (7890 + 3 * 2720) / 4
    assert list(third["children_missing"][:4]) == [0, 0, 1, 0]
    assert len(data("jobs_first", path=path, drop_highest=1).frame) == 273


def test_a_missing_mdrc_variable_is_named_with_its_key(mdrc, tmp_path):
    pyreadstat.write_dta(
        mdrc.rename(columns={"kidcount": "nkids"}), path := str(tmp_path / "f.dta")
    )
    with pytest.raises(InputError, match=r"data\.names\.kidcount=NAME"):
        data("jobs_first", path=path)
    assert data("jobs_first", path=path, names={"kidcount": "nkids"}).frame["children"].max() == 2


def test_the_synthetic_survey_has_the_moments_of_table_1():
    sample = data("college_synthetic", n=20_000).sample
    columns = sample.x[["ability", "mother_education", "expects_college"]].assign(y=sample.outcome)
    moments = arm_moments(columns, sample.treatment, sample.weight)
    assert sample.treated_share == pytest.approx(0.26, abs=0.01)
    assert list(moments["treated_mean"]) == pytest.approx([0.586, 13.22, 0.822, 0.164], rel=0.12)
    assert list(moments["control_mean"]) == pytest.approx(
        [-0.054, 11.54, 0.344, 0.398], rel=0.1, abs=0.03
    )


def test_the_preset_for_the_authors_file(tmp_path):
    frame = pd.DataFrame(generator(0).random((50, 23)), columns=[*_AUTHORS.split(), "lowwaprop"])
    frame.assign(compcoll25=np.arange(50) % 2).to_csv(tmp_path / "college.csv", index=False)
    assert (
        len(data("college_authors", path=str(tmp_path / "college.csv")).sample.schema.names) == 22
    )


def test_a_bootstrap_draw_is_weighted_whole_clusters_with_nuisances_of_its_own():
    study = study_of(frame := panel(60), cluster="id")
    sample = sample_of(frame, cluster="id")
    draw, again = (
        next(iter(Bootstrap(Fit(small("constant"), Draw(study, sample)), 1))) for _ in "12"
    )
    people = pd.Series(draw.sample.weight).groupby(frame["id"].to_numpy()[draw.sample.rows])
    assert set(people.size()) == {6} and set(people.nunique()) == {1}
    assert people.first().sum() / people.first().min() == pytest.approx(60)
    assert not np.allclose(draw.sample.outcome_0, sample.outcome_0[draw.sample.rows])
    np.testing.assert_array_equal(draw.effects, again.effects)


def test_ks_accepts_a_shift_and_rejects_a_doubled_spread():
    frame = trial(1000)

    def p_value(outcome):
        study = study_of(frame.assign(y=outcome), covariates=["a"], propensity=0.5)
        return analyse(study, ["ks"], "constant", bootstrap=39).findings.metrics["ks_max_p"]

    assert p_value(frame["c"] + frame["d"]) > 0.1
    assert p_value(frame["c"] * (1 + frame["d"])) == 1 / 40


def test_quantile_effects_are_right_under_selection():
    frame = trial(8000).assign(e=lambda f: 1 / (1 + np.exp(-f["c"] / 2)))
    frame["d"] = 1 * (generator(0).random(8000) < frame["e"])
    study = study_of(
        frame.assign(y=frame["c"] * (1 + frame["d"])), covariates=["a"], propensity="e"
    )
    findings = analyse(study, ["quantile_effects"], "zero", bootstrap=20, refit=False).findings
    table = findings.tables["quantile_effects"].set_index("percentile").loc[[16, 50, 84]]
    assert list(table["estimate"]) == pytest.approx([-1, 0, 1], abs=0.12)
    assert (table["upper"] - table["lower"]).between(0.1, 0.6).all()


def test_the_percentile_curve_gives_a_mass_point_one_bin_and_follows_the_truth():
    frame = trial(4000, noise=0.2)
    frame["y"] = (frame["a"] + 0.2 * frame["c"]).clip(0) + frame["d"] * frame["tau"]
    study = study_of(frame, covariates=["a", "b"], propensity=0.5, subgroups={"none": "y == 0"})
    tables = analyse(
        study, ["percentiles", "sorted_effects"], bootstrap=5, refit=False
    ).findings.tables
    curve = tables["percentiles"]
    assert curve.at[0, "to"] == pytest.approx(100 * (frame.loc[frame["d"] == 0, "y"] == 0).mean())
    for column in ("estimate", "corrected"):
        assert list(curve[column].iloc[[0, -1]]) == pytest.approx([1.13, 3], abs=0.15)
    assert list(tables["sorted_effects"]["estimate"].iloc[[10, -10]]) == pytest.approx(
        [1, 3], abs=0.15
    )
    assert tables["sorted_effects none"]["estimate"].iloc[35] == pytest.approx(1, abs=0.15)


def test_held_out_predictions_draw_no_slope_under_a_placebo():
    def slopes(seed):
        frame = panel(200, seed=seed)
        model = small("random_forest").fit(sample_of(frame, cluster="id"))
        own_noise = ((frame["y"] - frame["b"]) * (1 - frame["d"])).to_numpy()
        return [
            np.polyfit(own_noise, e, 1)[0] for e in (model.predict_held_out(), model.predict(frame))
        ]

    held_out, in_sample = np.mean([slopes(seed) for seed in range(12)], axis=0)
    assert in_sample < -0.05 and abs(held_out) < 0.025


def test_a_constant_has_no_ranking_and_identical_estimators_score_the_same():
    study = study_of(trial())
    for name in ("constant", "local_constant", "zero"):
        metrics = analyse(study, ["heterogeneity"], name).findings.metrics
        assert metrics["autoc"] == metrics["qini"] == 0 and "calibration_p" not in metrics
    assert analyse(study, ["heterogeneity"]).findings.metrics["calibration_p"] < 1e-6


def test_intervals_widen_only_where_the_rows_predict_each_other():
    for design, factor in [("observed", 2**0.5), ("empirical", 1)]:
        result = analyse(study_of(trial(2000)), ["heterogeneity"], design=design)
        groups = result.findings.tables["group_effects"]
        margins = (groups["upper"] - groups["estimate"]) / groups["se"]
        assert list(margins) == pytest.approx([1.96 * factor] * 4, rel=0.01)


def test_strata_have_matched_effects_or_a_reason():
    study = study_of(trial(2000), strata={"a": [0], "c": [2.9]}, propensity=0.5)
    tables = analyse(study, ["strata"], "constant").findings.tables
    assert list(tables["strata"]["estimate"][:2]) == pytest.approx([1, 3], abs=0.3)
    assert tables["strata"]["note"].iloc[-1].startswith("not estimable")
    assert list(tables["strata_tests"]["variable"]) == ["a"]


def test_only_leaves_are_tested_and_a_clear_split_is_stable():
    analyses = ["nodes", "model", registry().build("analysis", "stability", splits=5)]
    findings = analyse(study_of(trial(1500)), analyses, "causal_tree").findings
    leaves = findings.tables["tree"]["is_leaf"].sum()
    assert len(findings.tables["leaf_tests"]) == leaves * (leaves - 1) / 2 >= 1
    assert findings.metrics["stability_same_first_split"] == 1


def test_forest_size_ends_at_the_runs_own_error():
    findings = analyse(study_of(trial()), ["forest_size"], "random_forest").findings
    score = findings.tables["forest_size"].query("target == 'doubly robust score'")
    assert score["mse"].iloc[-1] == pytest.approx(findings.metrics["score_mse"])
    ten = analyse(study_of(trial()), [], small("random_forest", n_trees=10)).findings.metrics
    assert score["mse"].iloc[0] == pytest.approx(ten["score_mse"])
    assert np.allclose(score["rmse"] ** 2, score["mse"])


def test_the_jobs_first_experiment(folder):
    fast = ["estimator.n_trees=20", "nuisance.n_trees=20", "bootstrap=2", "refit_trees=10"]
    assert run("experiment=jobs_first", "data.people=120", *fast, "hydra/launcher=basic") == 0
    out = folder / "results" / "jobs_first"
    assert len(pd.read_csv(out / "ks.csv")) == len(stored_metrics(out)) == 9
    figures = {path.stem for path in out.glob("*/*.pdf")}
    assert figures >= {
        "budget",
        "percentiles",
        "sorted_effects_zero_earnings",
        "tree",
        "distributions",
    }
    assert all(path.with_suffix(".csv").exists() for path in out.glob("*/*.png"))


def test_the_college_experiment(folder):
    fast = ["estimator.n_trees=60", "nuisance.n_trees=50", "analysis.stability.splits=3"]
    assert run("experiment=college", *fast, "hydra/launcher=basic") == 0
    (tree,) = (folder / "results" / "college").glob("causal_tree-*")
    tables = {"logit", "average_effects", "strata_sensitivity", "node_balance", "quartiles"}
    for suffix in ("tex", "md"):
        assert {path.stem for path in (tree / "paper").glob(f"*.{suffix}")} >= tables
    trimmed = pd.read_csv(tree / "common_support.csv")["trimmed"].sum()
    assert pd.read_csv(tree / "cate.csv")["cate"].isna().sum() == trimmed > 0
