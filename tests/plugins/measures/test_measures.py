import numpy as np
import pytest

import catebench
from helpers import small, trial

SMALL = {"nuisance": catebench.nuisance_learner("forest", n_trees=50), "analyses": []}


def monte_carlo(estimator, design="nie_wager_b", **options):
    if isinstance(design, str):
        design = catebench.plugin("design", design, n=300, n_validation=200)
    return catebench.analyse(estimator=estimator, design=design, **SMALL | options)


def test_pehe_and_its_kin_equal_those_of_the_stored_predictions():
    result = monte_carlo("tree", replications=3, measures=["pehe"], store_predictions=True)
    stored = result.predictions
    errors = (stored["cate"] - stored["truth"]).groupby(stored["replication"])
    roots = errors.apply(lambda error: np.sqrt(np.mean(error**2)))
    assert len(stored) == 600
    assert result.metrics["pehe"] == pytest.approx(roots.mean())
    assert result.metrics["pehe_se"] == pytest.approx(roots.sem())
    assert result.metrics["ate_error"] == pytest.approx(errors.mean().abs().mean())


def test_in_sample_errors_are_those_of_the_training_rows():
    frame = trial(300)
    roles = {"outcome": "y", "treatment": "d", "covariates": ["a", "b"], "truth": "tau"}
    result = catebench.analyse(frame, **roles, estimator=small("causal_forest"), **SMALL)
    own = np.sqrt(np.mean((result.model.predict(frame) - frame["tau"]) ** 2))
    assert result.metrics["pehe_in"] == pytest.approx(own) != result.metrics["pehe"]


@pytest.mark.parametrize("truth", ["tau", None])
def test_policy_risk_is_one_less_the_rules_mean_outcome(truth):
    class Threshold(catebench.CateEstimator):
        def fit(self, sample):
            return self

        def predict(self, x):
            return x["a"]

    frame = trial(4000).assign(tau=lambda f: 0.3 * np.sign(f["a"]))
    frame["y"] = 1 * (np.random.default_rng(1).random(4000) < 0.4 + frame["d"] * frame["tau"])
    result = catebench.analyse(frame, "y", "d", ["a"], truth=truth, estimator=Threshold, **SMALL)
    assert result.metrics["policy_risk"] == pytest.approx(1 - 0.55, abs=0.025)


@pytest.mark.slow
def test_a_placebo_on_ones_own_file_covers_and_a_hidden_confounder_does_not():
    placebo = catebench.plugin("design", "empirical", shape="zero", n=300)
    roles = {"frame": trial(1500), "outcome": "y", "treatment": "d", "covariates": ["a", "b"]}
    found = monte_carlo("tree", placebo, replications=30, splits=1, **roles).metrics
    assert min(found["ate_coverage"], found["group_coverage"]) >= 0.85
    assert found["heterogeneity_rejects"] <= 0.15

    class Confounded(catebench.Design):
        uses_data = False

        def prepare(self, setting):
            def draw(number):
                frame = trial(300, number).assign(y=lambda f: f["y"] + 3 * f["d"])
                study = catebench.Study(frame, "y", "d", ["a", "b"])
                return catebench.Draw(study, setting.adopt(study.sample), truth=frame["tau"].values)

            return draw

    found = monte_carlo("tree", Confounded(), replications=3).metrics
    assert (
        found["ate_coverage"] == 0 == found["group_coverage"]
        and found["heterogeneity_rejects"] == 1
    )


def test_a_measure_that_fails_loses_only_itself_and_leaves_no_partial_mean():
    calls = []

    class Once(catebench.Measure):
        def measure(self, replication):
            calls.append(replication.draw.truth.mean())
            return {"own": [1][len(calls) - 1]}

    with pytest.warns(UserWarning, match="The measure 'Once' failed"):
        metrics = monte_carlo("zero", replications=3, measures=[Once, "pehe"]).metrics
    assert "own" not in metrics and metrics["replications"] == 3 and metrics["pehe"] > 0
