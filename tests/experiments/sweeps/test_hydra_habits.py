"""What a user of Hydra expects of any application."""

import json
import time
from pathlib import Path

import pandas as pd
import pytest
import yaml
from hydra.experimental.callback import Callback

from helpers import FAST, SMALL, from_file, run, spawn, stored_metrics, sweep, trial

SEEN = []


class Watcher(Callback):
    def on_run_start(self, config, **_):
        SEEN.append("run")

    def on_multirun_start(self, config, **_):
        SEEN.append("multirun")

    def on_job_end(self, config, job_return, **_):
        SEEN.append((config.estimator.name, job_return.return_value))


def shown(capsys, *arguments):
    assert run("-m", "--cfg", "job", *arguments) == 0
    return list(yaml.safe_load_all(capsys.readouterr().out))


@pytest.mark.slow
def test_callbacks_see_each_cell_and_its_criterion_and_each_job_has_a_log(folder):
    SEEN.clear()
    common = [*SMALL, "replications=2", f"+hydra.callbacks.own._target_={__name__}.Watcher"]
    assert sweep(*common, "estimator=zero,constant", "hydra.sweep.dir=elsewhere") == 0
    assert run(*common, *FAST, "estimator=tree") == 0
    errors = pd.read_csv("out/leaderboard.csv").set_index("estimator")["cate_mse"]
    zero, constant, tree = ((n, pytest.approx(errors[n])) for n in ("zero", "constant", "tree"))
    assert ["multirun", zero, constant, "run", tree] == SEEN
    assert "constant" in (folder / "elsewhere/1/catebench.log").read_text()
    (log,) = folder.glob("out/logs/*/catebench.log")
    assert "finished" in log.read_text() and "zero" not in log.read_text()


def test_interpolations_resolve_and_may_name_a_default(capsys):
    typed = [
        "design=nie_wager_a",
        "out=r/${now:%Y}",
        "+leaf=7",
        "estimator=causal_forest",
        "estimator.min_leaf=${leaf}",
    ]
    typed.append("design.n_validation=${design.n}")
    (raw,), (cell,) = shown(capsys, *typed), shown(capsys, *typed, "--resolve")
    assert (raw["out"], raw["estimator"]["min_leaf"]) == ("r/${now:%Y}", "${leaf}")
    assert (cell["out"], cell["estimator"]["min_leaf"]) == (f"r/{time.strftime('%Y')}", 7)
    assert cell["design"]["n_validation"] == cell["design"]["n"]


def test_a_deleted_key_returns_to_its_default_and_an_experiment_may_be_added(capsys):
    cells = shown(capsys, "+experiment=quickstart", "~design.strength", "~analyses")
    assert len(cells) == 18 and cells[0]["design"]["n"] == 2000
    assert cells[0]["design"]["strength"] == 0.25 and "heterogeneity" in cells[0]["analyses"]


def test_a_setting_can_be_aimed_at_one_estimator(capsys):
    aimed = ["estimator.min_leaf=9", "estimator.tree.min_leaf=3,4"]
    cells = shown(capsys, "estimator=tree,causal_forest", *aimed)
    found = [(cell["estimator"]["name"], cell["estimator"]["min_leaf"]) for cell in cells]
    assert found == [("tree", 3), ("tree", 4), ("causal_forest", 9)]


def test_a_primary_config_of_the_users_own_and_hydras_information(folder, capsys):
    (folder / "mine").mkdir()
    own = "defaults: [config, _self_, override estimator: tree]\nseed: 4"
    (folder / "mine/paper.yaml").write_text(own)
    (cell,) = shown(capsys, "--config-dir", "mine", "--config-name", "paper")
    assert (cell["estimator"]["name"], cell["seed"]) == ("tree", 4)
    assert run("estimator=zero", "--info", "defaults") == 0
    assert "estimator/zero" in capsys.readouterr().out
    assert (
        run("--cfg", "hydra", "-p", "hydra.launcher") == 0 and "Joblib" in capsys.readouterr().out
    )


@pytest.mark.slow
def test_tab_completion_knows_the_chosen_plugins_settings(folder):
    line = "catebench estimator=tree estimator.min_l"
    assert spawn("-sc", "query=bash", COMP_LINE=line).stdout.split() == ["estimator.min_leaf="]


@pytest.mark.slow
def test_text_from_a_file_is_never_interpolated_also_when_its_config_runs_again(folder):
    trial(200).rename(columns={"a": "${oc.env:HOME}"}).to_csv("study.csv", index=False)
    study = {"path": "study.csv", "outcome": "y", "treatment": "d", "covariates": ["b"]}
    (folder / "study.yaml").write_text(json.dumps(study | {"sets": {"${x}": ["${oc.env:HOME}"]}}))
    chosen = ["data=file", "data.study=study.yaml", "covariates=each", "estimator=constant"]
    assert sweep(*chosen, "analyses=[heterogeneity]", "out=out") == 0
    (projection,) = folder.glob("out/*/projection.csv")
    assert "${oc.env:HOME}" in projection.read_text()
    (folder / "mine/experiment").mkdir(parents=True)
    (folder / "mine/experiment/again.yaml").write_text(
        projection.with_name("config.yaml").read_text()
    )
    assert run("--config-dir", "mine", "experiment=again", "out=again") == 0
    assert stored_metrics("again") == stored_metrics("out")


def tune(*arguments):
    search = ["hydra/sweeper=optuna", "hydra.sweeper.n_trials=2", "hydra.sweep.dir=search"]
    code = sweep(*search, "estimator=tree", "estimator.min_leaf=choice(11,12)", *arguments)
    with Path("search/optimization_results.yaml").open() as file:
        return code, yaml.safe_load(file), pd.read_csv("out/leaderboard.csv", index_col="estimator")


@pytest.mark.slow
def test_a_tuned_estimator_is_scored_on_other_draws(folder):
    code, best, board = tune(*SMALL, "replications=2")
    (leaf,) = best["best_params"].values()
    assert (
        sweep(*SMALL, "replications=2", "estimator=tree", f"estimator.min_leaf={leaf}", "out=b")
        == 0
    )
    (plain,) = stored_metrics("b").values()
    assert code == 0 and set(board.index) == {"tree", "tree (tuned)"}
    assert board.at["tree (tuned)", "cate_mse"] == pytest.approx(plain["cate_mse"])
    assert best["best_value"] != pytest.approx(plain["cate_mse"])


@pytest.mark.slow
def test_tuning_sees_no_real_truth_and_is_not_ranked_on_its_own_rows(folder, capsys):
    values = []
    for shift in (0, 1000):
        trial(200).assign(tau=shift).to_csv("study.csv", index=False)
        code, best, board = tune(
            *from_file("study.csv"), "data.truth=tau", "analyses=[]", "out=out"
        )
        values.append(best["best_value"])
        assert code == 0 and list(board.index) == ["tree"]
    assert values[0] == values[1] and "not ranked" in capsys.readouterr().err


@pytest.mark.slow
def test_a_search_can_be_kept_as_an_experiment(folder):
    search = {"n_trials": 2, "n_jobs": 1, "params": {"estimator.min_leaf": "int(interval(5,50))"}}
    own = {"defaults": [{"override /hydra/sweeper": "optuna"}], "hydra": {"sweeper": search}}
    (folder / "mine/experiment").mkdir(parents=True)
    (folder / "mine/experiment/tune.yaml").write_text("# @package _global_\n" + yaml.dump(own))
    assert (
        run("-cd", "mine", "experiment=tune", "estimator=tree", *SMALL, *FAST, "replications=2")
        == 0
    )
    assert set(pd.read_csv("out/leaderboard.csv")["estimator"]) == {"tree", "tree (tuned)"}
