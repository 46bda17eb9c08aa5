"""From the command's words to its cells."""

import itertools

import pandas as pd
import pytest
import yaml
from omegaconf import OmegaConf

from catebench_experiments.sweeps.composing import Composer
from helpers import (
    from_file,
    run,
    stored_metrics,
    sweep,
    trial,
)


@pytest.mark.slow
def test_a_setting_reaches_only_the_estimators_that_have_it(folder):
    assert sweep("estimator=constant,tree", "estimator.min_leaf=20,40", "analyses=[]") == 0
    board = pd.read_csv("results/nsw/leaderboard.csv")
    assert sorted(board["estimator.min_leaf"].fillna(0)) == [0, 20, 40]


def planned(capsys, *arguments):
    assert run("-m", "--cfg", "job", *arguments) == 0
    return list(yaml.safe_load_all(capsys.readouterr().out))


@pytest.mark.parametrize(
    ("arguments", "observed", "monte_carlo"),
    [
        ([], (1, None), (20, None)),
        (["replications=3"], (1, 3), (3, None)),
        (["replications=3", "splits=7"], (1, 7), (3, 7)),
        (["replications=200"], (1, 100), (200, None)),
    ],
)
def test_on_observed_data_replications_set_the_splits(capsys, arguments, observed, monte_carlo):
    cells = planned(capsys, "design=observed,nie_wager_a", *arguments)
    assert [(cell["replications"], cell["splits"]) for cell in cells] == [observed, monte_carlo]


def test_a_large_sweep_is_composed_once_and_says_so(folder, monkeypatch, capsys):
    calls, compose = [], Composer._compose
    monkeypatch.setattr(Composer, "_compose", lambda *a: calls.append(a) or compose(*a))
    swept = ["estimator=tree,causal_forest", "estimator.min_leaf=5,9", "seed=range(30)"]
    assert run("-m", "--cfg", "job", "design=nie_wager_a", *swept) == 0
    printed = capsys.readouterr()
    assert "Planning 120 cells" in printed.err and printed.out.count("min_leaf: 9") == 60
    assert len(calls) == 2


def test_the_shortcut_gives_what_hydra_composes(folder):
    (folder / "mine" / "estimator").mkdir(parents=True)
    (folder / "mine/estimator/leafy.yaml").write_text("name: tree\nmin_leaf: 7")
    values = {
        "estimator": ["constant", "leafy"],
        "data.sets.few": ["[age]", "[age,educ]"],
        "analysis.ks": ["{a:1}", "{}"],
    }
    arguments = [f"{key}={','.join(choices)}" for key, choices in values.items()]
    composer = Composer(["experiment=quickstart", "covariates=all", *arguments], True, ["mine"])
    expected = []
    for name, few, analysis in itertools.product(*values.values()):
        lines = ["experiment=quickstart", "covariates=all", f"estimator={name}"]
        config = composer._compose([*lines, f"++data.sets.few={few}", f"++analysis.ks={analysis}"])
        expected.append({k: v for k, v in OmegaConf.to_container(config).items() if k != "hydra"})
    points = composer.points(composer.combinations(composer.overrides))
    assert [point.config for point in points] == expected


@pytest.mark.slow
def test_files_with_similar_names_get_a_folder_each(folder):
    (folder / "other").mkdir()
    for seed, path in enumerate(["trial.2023.csv", "trial.2024.csv.gz", "other/trial.2023.csv"]):
        trial(100, seed).to_csv(path, index=False)
        assert sweep(*from_file(path), "estimator=zero", "analyses=[]") == 0
    assert sweep(*from_file(folder / path), "estimator=constant", "analyses=[]") == 0
    runs = {path.name: len(stored_metrics(path)) for path in folder.glob("results/*")}
    assert runs == {"trial.2023": 1, "trial.2024": 1, "trial.2023-2": 2}
