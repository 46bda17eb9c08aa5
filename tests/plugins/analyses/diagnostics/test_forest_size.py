import numpy as np
import pytest

import catebench
from helpers import analyse, small, study_of, trial


def test_forest_size_ends_at_the_runs_own_error():
    findings = analyse(study_of(trial()), ["forest_size"], "random_forest").findings
    score = findings.tables["forest_size"].query("target == 'doubly robust score'")
    assert score["mse"].iloc[-1] == pytest.approx(findings.metrics["score_mse"])
    ten = analyse(study_of(trial()), [], small("random_forest", n_trees=10)).findings.metrics
    assert score["mse"].iloc[0] == pytest.approx(ten["score_mse"])
    assert np.allclose(score["rmse"] ** 2, score["mse"])


class Bagged(catebench.CateEstimator):
    """An outside forest, whose error is known: each tree adds 1 / size to the score."""

    def fit(self, sample):
        pass

    def predict(self, x):
        return np.zeros(len(x))

    def count_trees(self):
        return 70

    def held_out_by_size(self, n_trees):
        return self.sample_.dr_score + 1 / n_trees


def sizes_table(study, **options):
    findings = analyse(study, ["forest_size"], Bagged(), **options).findings
    return findings.tables["forest_size"].set_index(["target", "n_trees"]), findings.captions


def test_an_outside_forest_gets_its_sizes():
    table, _ = sizes_table(study_of(trial(200)))
    found = table.loc["doubly robust score", "rmse"].to_dict()
    assert found == pytest.approx({10: 1 / 10, 50: 1 / 50, 70: 1 / 70})


def test_the_nuisance_rows_are_those_of_runs_with_that_many_trees():
    frame = trial(300)
    table, _ = sizes_table(study_of(frame))
    for size in (10, 100):
        learner = catebench.nuisance_learner("forest", n_trees=size)
        used = analyse(study_of(frame), [], "zero", learner=learner).predictions["propensity"]
        assert table.at[("treatment", size), "mse"] == pytest.approx(
            ((frame["d"] - used) ** 2).mean()
        )


@pytest.mark.parametrize(
    ("propensity", "learner", "forests"),
    [
        (0.5, "forest", {"Y(0)", "Y(1)"}),
        (None, "logit", {"Y(0)", "Y(1)"}),
        (None, "lightgbm", set()),
    ],
)
def test_only_forests_that_the_run_used_are_reported(propensity, learner, forests):
    learner = catebench.nuisance_learner(learner).clone(n_trees=20)
    table, captions = sizes_table(study_of(trial(200), propensity=propensity), learner=learner)
    assert set(table.index.levels[0]) == {"doubly robust score", *forests}
    assert "No forest predicts the treatment" in captions["forest_size"]
