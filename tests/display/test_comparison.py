"""The tables and curves of a sweep, from estimators whose errors are known."""

import numpy as np
import pandas as pd
import pytest

import catebench
from helpers import trial


class Flat(catebench.CateEstimator):
    def __init__(self, value=0.0, fails_at=None):
        self.value, self.fails_at = value, fails_at

    def fit(self, sample):
        if len(sample) == self.fails_at:
            raise RuntimeError("too large")

    def predict(self, x):
        return np.full(len(x), self.value)


class Level(catebench.Design):
    """The true effect is `seed` plus a tenth of the replication's number."""

    uses_data = False

    def __init__(self, n=40):
        self.n = n

    def prepare(self, setting):
        study = catebench.Study(trial(self.n), "y", "d", ["a"], synthetic=True)
        sample = setting.adopt(study.sample)
        return lambda r: catebench.Draw(
            study, sample, sample, np.full(self.n, setting.seed + r / 10)
        )


def save(estimators, n=40, seed=0):
    options = {"nuisance": catebench.nuisance_learner("forest", n_trees=10), "measures": ["pehe"]}
    catebench.compare(None, estimators, design=Level(n), replications=4, seed=seed, **options).save(
        "out"
    )


@pytest.mark.slow
def test_the_table_ranks_every_estimator_and_marks_the_best(folder):
    for n in (40, 80):
        save({"near": Flat(0.14), "tied": Flat(0.18), "far": Flat(9), "=frail": Flat(0.15, 80)}, n)
    table = pd.read_csv("out/comparison.csv", index_col="design")
    errors = (np.arange(4) / 10 - 9) ** 2
    assert table.at["Level, n=40", "far"] == pytest.approx(errors.mean())
    assert table.at["Level, n=40", "far se"] == pytest.approx(errors.std(ddof=1) / 2)
    assert list(table.loc["mean rank", ["near", "'=frail", "tied", "far"]]) == [1.5, 2.5, 2.5, 3.5]
    roots = pd.read_csv("out/comparison_pehe.csv", index_col="design")
    assert roots.at["Level, n=40", "far"] == pytest.approx(8.85)

    last = (folder / "out/comparison.md").read_text().splitlines()[-2].split(" | ")[1:]
    assert ["**" in cell for cell in last] == [True, False, True, False] and "failed" in last[1]
    assert (folder / "out/comparison.tex").read_text().count(r"\textbf") == 5
    assert "=frail (2.5; did not finish 1)" in (folder / "out/report.html").read_text()
    curve = pd.read_csv("out/learning_curve_design_n.csv")
    assert list(curve.query("estimator == 'far'")["design.n"].sort_values()) == [40, 80]
    for name in ("learning_curve_design_n", "error_against_time"):
        assert len(list(folder.glob(f"out/{name}.p*"))) == 2


@pytest.mark.slow
def test_seeds_pool(folder):
    for seed in (0, 1):
        save({"low": Flat(0), "high": Flat(5)}, seed=seed)
    table = pd.read_csv("out/comparison.csv", index_col="design")
    errors = pd.Series([0, 0.1, 0.2, 0.3, 1, 1.1, 1.2, 1.3]) ** 2
    assert list(table.index) == ["Level", "mean rank"]
    assert list(table.loc["Level", ["low", "low se"]]) == pytest.approx(
        [errors.mean(), errors.sem()]
    )
    assert len(pd.read_csv("out/leaderboard.csv")) == 4


@pytest.mark.slow
def test_an_estimator_without_a_rival_wins_nothing(folder):
    for n in (40, 60):
        save({"low": Flat(0), "high": Flat(5)}, n)
    save({"alone": Flat(9)}, 80)
    ranking = pd.read_csv("out/ranking.csv")
    assert list(ranking["estimator"]) == ["low", "high", "alone"]
    assert "over 2 designs: low (1.0), high (2.0)." in (folder / "out/report.html").read_text()
