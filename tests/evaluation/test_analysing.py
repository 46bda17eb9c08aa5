"""What no estimator decides is computed once."""

import pandas as pd
import pytest

import catebench
from catebench_plugins.analyses.diagnostics.descriptives import Descriptives
from catebench_plugins.analyses.effects.projection import Projection
from helpers import from_file, quickly, sweep, trial


@pytest.fixture
def runs(monkeypatch):
    calls = []
    for analysis in (Descriptives, Projection):

        def counted(self, held_out, run=analysis.run):
            calls.append(type(self).__name__)
            return run(self, held_out)

        monkeypatch.setattr(analysis, "run", counted)
    return calls


@pytest.mark.slow
def test_a_sweep_runs_it_once_and_every_folder_has_its_files(folder, runs):
    trial(300).to_csv("trial.csv", index=False)
    cells = ["estimator=tree,constant", "data.sets.few=[a]", "covariates=few,all", "splits=1"]
    assert (
        sweep(*from_file("trial.csv"), *cells, "analyses=[descriptives,heterogeneity]", "out=out")
        == 0
    )
    assert sorted(runs) == ["Descriptives", "Projection", "Projection"]
    for name in ("descriptives.csv", "paper/descriptives.tex", "outcome_distributions.png"):
        copies = [path.read_bytes() for path in folder.glob(f"out/*/{name}")]
        assert len(copies) == 4 and len(set(copies)) == 1
    assert sorted(len(pd.read_csv(path)) for path in folder.glob("out/*/projection.csv")) == [
        2,
        2,
        4,
        4,
    ]


def test_a_comparison_runs_it_once(runs):
    roles = {"outcome": "y", "treatment": "d", "covariates": ["a", "b"], "nuisance": "forest"}
    board = catebench.compare(trial(200), ["tree", "constant"], analyses=["descriptives"], **roles)
    assert runs == ["Descriptives"]
    assert all("descriptives" in result.tables for result in board.results.values())


def test_a_tree_without_a_split_has_one_effect():
    result = quickly(
        trial(300).assign(y=lambda f: f["c"]), ["effects"], estimator="tree", covariates=["a"]
    )
    assert result.predictions["cate"].nunique() > 1
    assert result.tables["effects"]["estimate"].nunique() == 1


def test_another_definition_of_the_treatment_equals_a_study_of_it():
    frame = trial(1500).assign(
        dose=lambda f: f["d"] + (f["c"] > 0), other=lambda f: 1 * (f["dose"] >= 1)
    )
    options = {"covariates": ["a", "b"], "estimator": "constant"}
    result = quickly(frame, definitions={"any dose": "dose >= 1"}, **options)
    alone = quickly(frame, treatment="other", **options)
    assert list(result.tables["definitions"]["estimate"]) == pytest.approx(
        [result.metrics["ate"], alone.metrics["ate"]]
    )
