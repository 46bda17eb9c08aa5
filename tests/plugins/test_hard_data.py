"""Data that break other packages, with the right value for every estimator and analysis."""

import numpy as np
import pandas as pd
import pytest

from catebench.core.randomness import generator
from catebench.core.registry import registry
from catebench.evaluation.losses import sample_measures
from catebench.inference.matched import matched_estimate
from helpers import ESTIMATORS, analyse, sample_of, small, study_of, trial

pytestmark = pytest.mark.filterwarnings("ignore::catebench.data.sample.RowsLeftOut")
LEARNING = [name for name in ESTIMATORS if name not in ("zero", "econml")]
ANALYSES = [
    name for name, entry in registry().entries["analysis"].items() if entry.plugin == "builtin"
]


def constant_effect(frame, effect=2.0, noise=0.5):
    noise = noise * generator(5).standard_normal(len(frame))
    return frame.assign(y=0.5 * frame["b"] + effect * frame["d"] + noise)


def untreated_region():
    frame = trial(800)
    frame.loc[frame["c"] > 0.5, "d"] = 0
    return constant_effect(frame), {}, 2, 0.5


def rare_treatment():
    return constant_effect(trial(3000, share=0.01)), {}, 2, 0.7


def few_clusters():
    frame = trial(600).assign(id=[f"school {i % 20}" for i in range(600)], d=np.arange(600) % 2)
    return constant_effect(frame), {"cluster": "id"}, 2, 0.4


def huge_cluster():
    return (
        constant_effect(trial(800).assign(id=np.arange(800).clip(0, 200))),
        {"cluster": "id"},
        2,
        0.5,
    )


def binary_outcome():
    frame = trial(800)
    return frame.assign(y=generator(1).random(800) < 0.2 + 0.5 * frame["d"]), {}, 0.5, 0.12


def sixty_rows():
    return constant_effect(trial(60), noise=0.2), {}, 2, 0.8


def more_columns_than_rows():
    noise = pd.DataFrame(generator(2).standard_normal((80, 100))).add_prefix("x")
    return constant_effect(trial(80).join(noise), noise=0.2), {"covariates": ["b", "x*"]}, 2, 0.8


def many_levels():
    frame = trial(900).assign(c=[f"town {i}" for i in generator(3).integers(0, 300, 900)])
    return constant_effect(frame), {}, 2, 0.4


CASES = [untreated_region, rare_treatment, few_clusters, huge_cluster, binary_outcome, sixty_rows]
CASES += [more_columns_than_rows, many_levels]


@pytest.fixture(scope="module", params=CASES)
def case(request):
    frame, options, effect, tolerance = request.param()
    return frame, sample_of(frame, **options), options, effect, tolerance


@pytest.mark.filterwarnings("ignore:Co-variance matrix", "ignore:Number of observations")
@pytest.mark.parametrize("name", LEARNING)
def test_estimators_find_the_effect(case, name):
    frame, sample, _, effect, tolerance = case
    if name == "econml_linear" and sample.schema.matrix(sample.x).shape[1] > len(sample) / 4:
        pytest.skip("Least squares has no answer with this many columns.")
    model = small(name).fit(sample)
    assert np.median(model.predict(frame)) == pytest.approx(effect, abs=tolerance)


@pytest.mark.parametrize("estimator", ["causal_tree", "causal_forest"])
def test_analyses_find_the_effect(case, estimator):
    frame, _, options, effect, tolerance = case
    study = study_of(frame, strata={"b": "terciles"}, subgroups={"low": "b < 0"}, **options)
    only_trees = ["nodes", registry().build("analysis", "stability", splits=3), "model", "effects"]
    chosen = only_trees if estimator == "causal_tree" else ANALYSES
    findings = analyse(study, chosen, estimator, bootstrap=3, refit_trees=20).findings
    assert all(np.isfinite(value) for value in findings.metrics.values()), findings.metrics
    for name in {"ate", "att", "matching_ate", "matching_att", "cate_mean"} & set(findings.metrics):
        assert findings.metrics[name] == pytest.approx(effect, abs=tolerance), name


@pytest.mark.parametrize("name", ESTIMATORS)
def test_zero_weights_are_dropped_rows_and_scale_and_ids_do_not_matter(name):
    frame = trial(200).assign(w=generator(0).integers(0, 4, 200), id=np.arange(200) // 2)
    other = frame[frame["w"] > 0].assign(
        w=lambda f: 1024 * f["w"], id=lambda f: "p" + f["id"].astype(str)
    )
    first, second = (
        small(name).fit(sample_of(f, weight="w", cluster="id")) for f in (frame, other)
    )
    np.testing.assert_allclose(first.predict(frame), second.predict(frame))


def test_an_irrelevant_category_with_many_levels_does_not_hide_the_effect():
    frame = trial(2000).assign(c=[f"town {i}" for i in generator(3).integers(0, 300, 2000)])
    model = small("causal_forest", n_trees=200).fit(sample_of(frame))
    assert np.mean((model.predict_held_out() - frame["tau"]) ** 2) < 0.1


def test_a_relevant_category_with_many_levels_is_found():
    town = generator(3).integers(0, 150, 9000)
    frame = trial(9000).assign(c=[f"town {i}" for i in town], tau=4.0 * (town % 2))
    frame["y"] = frame["d"] * frame["tau"] + frame["b"]
    model = small("causal_forest", n_trees=100).fit(sample_of(frame))
    assert np.mean((model.predict_held_out() - frame["tau"]) ** 2) < 1  # A constant has 4.


def test_the_effect_on_the_treated_with_unequal_weights():
    frame = trial(6000, noise=0.3)
    frame["d"] = (generator(0).random(6000) < np.where(frame["a"] > 0, 0.7, 0.2)).astype(int)
    frame = frame.assign(y=frame["b"] + frame["d"] * frame["tau"], w=np.where(frame["a"] > 0, 1, 6))
    sample, treated = sample_of(frame, weight="w"), frame[frame["d"] == 1]
    truth = np.average(treated["tau"], weights=treated["w"])  # 1.7; unweighted it is 2.6
    assert sample_measures(sample)["att"] == pytest.approx(truth, abs=0.1)
    assert matched_estimate(sample, estimand="att").value == pytest.approx(truth, abs=0.15)


def test_poor_overlap_is_bounded_and_counted():
    frame = untreated_region()[0]
    sample = sample_of(frame)
    assert sample.propensity.min() == pytest.approx(sample.treated_share / 25)
    assert (
        sample_measures(sample)["n_clipped"]
        == (sample.raw_propensity < sample.treated_share / 25).sum()
        > 50
    )


@pytest.mark.parametrize("name", ["causal_forest", "random_forest", "propensity_forest"])
def test_heavy_noise_with_large_leaves(name):
    frame = registry().build("design", "nie_wager_a", noise=5.0).simulate(generator(0), 2000)
    effects = small(name, min_leaf=200).fit(sample_of(frame, ["x*"])).predict_held_out()
    assert np.abs(effects - 0.5).max() < 1.5
