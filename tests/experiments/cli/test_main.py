"""The command, from its words to its files and its messages."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from helpers import (
    FAST,
    from_file,
    mlflow_runs,
    run,
    stored_metrics,
    sweep,
    trial,
)


@pytest.mark.slow
def test_the_quickstart(folder, capsys):
    smaller = ["replications=2", "design.n=300", "design.n_validation=300", "estimator.n_trees=60"]
    assert sweep("experiment=quickstart", *smaller, "bootstrap=19") == 0
    board = pd.read_csv("results/quickstart/leaderboard.csv")
    assert board.groupby(["estimator", "covariates", "design"]).ngroups == len(board) == 18
    assert "catebench ui" in capsys.readouterr().out
    client, runs = mlflow_runs()
    assert len(runs) == 18
    for logged in runs:
        stored = json.loads(
            (
                folder / "results/quickstart" / logged.data.tags["folder"] / "metrics.json"
            ).read_text()
        )
        assert stored.keys() >= {
            "cate_mse",
            "cate_mse_se",
            "score_mse",
            "propensity_mse",
            "ks_max_p",
        }
        assert {name: logged.data.metrics[name] for name in stored} == stored
        assert (
            logged.data.params["design.n"] == "300" and logged.data.tags["outcomes"] == "synthetic"
        )
    assert "ks_distributions.png" in {
        file.path for file in client.list_artifacts(logged.info.run_id)
    }
    assert len(client.get_metric_history(logged.info.run_id, "replication/cate_mse")) == 2


@pytest.mark.slow
def test_a_users_file(folder, capsys):
    frame = trial()
    frame.loc[[3, 7], "y"] = np.nan
    frame.to_stata("study.dta", write_index=False)
    assert sweep(*from_file("study.dta"), "data.truth=tau", "estimator.n_trees=100", "out=out") == 0
    assert "Left out: 2 rows without an outcome" in capsys.readouterr().out
    (path,) = folder.glob("out/*/cate.csv")
    cate = pd.read_csv(path)["cate"]
    assert list(cate.index[cate.isna()]) == [3, 7]
    metrics = stored_metrics("out")[path.parent.name]
    assert metrics["cate_mse"] == pytest.approx(((cate - frame["tau"]) ** 2).mean())
    assert metrics["n_rows"] == 598 and abs(metrics["ate"] - 2) < 3 * metrics["ate_se"]
    client, (logged,) = mlflow_runs()
    assert not {"cate.csv", "losses.npy"} & {
        file.path for file in client.list_artifacts(logged.info.run_id)
    }

    # The stored config runs the same cell again.
    (folder / "mine" / "experiment").mkdir(parents=True)
    shutil.copy(path.with_name("config.yaml"), "mine/experiment/again.yaml")
    assert run("--config-dir", "mine", "experiment=again", "out=again") == 0
    assert stored_metrics("again") == stored_metrics("out")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["estimator=causal_forrest"], "Did you mean 'causal_forest'?"),
        (["estimater=tree"], "Did you mean 'estimator'?"),
        (["estimator.n_tree=5"], "Did you mean 'estimator.n_trees'?"),
        (["estimator.n_trees=many"], "estimator.n_trees is 'many'. Give a whole number."),
        (["-m", "estimator=glob(nothing*)"], "matches nothing"),
        (["analyses=[kss]"], "Did you mean 'ks'?"),
        (["covariates=basline"], "Did you mean 'baseline'?"),
        (["analysis=ks"], "analyses=[NAME]"),
        (["data.sets=[age]"], "data.sets.NAME=VALUE"),
        (["replications=0"], "replications is 0"),
        (["splits=101"], "splits is 101"),
        (["estimator.n_trees=1000000000"], "estimator.n_trees is 1000000000"),
        (["analysis.heterogeneity.groups=1"], "analysis.heterogeneity.groups is 1"),
        (["-m", "seed=range(1000)", "estimator.seed=range(1000)"], "over 100,000 cells"),
        (["design=empirical", "design.shape=sin"], "Did you mean 'sine'?"),
        (["estimator.tree.min_leaf=5"], "Unknown key 'estimator.tree'"),
        (["estimator=tree", "estimator.tree.leaf=5"], "'estimator.tree.min_leaf'?"),
        (["+sede=1"], "Did you mean 'seed'?"),
        (["seed=${sede}"], "'sede' not found"),
        (["data.title=${oc.env:HOME}"], "data.title reads the environment"),
        (["out=${oc.env:HOME}", "name=${out}"], "name reads the environment"),
        (["-m", "estimator=tree,zero", "name=${estimator.name}"], "name belongs to the whole"),
        (["-m", "estimator.min_leaf=interval(1,9)"], "hydra/sweeper=optuna"),
        (["hydra/sweeper=optuna"], "nothing to tune"),
        (["-m", "hydra/sweeper=optuna", "estimator.n_trees=range(0,9)"], "n_trees is 0"),
        (["hydra.job.chdir=true"], "hydra.job.chdir cannot be true"),
        (["measures=[peh]"], "Did you mean 'pehe'?"),
        (["design=acic2016", "design.folder=."], "does not hold x.csv"),
        (["design=folder", "design.folder=."], "design.covariates is required"),
        (["data=file"], "data.path is required"),
        (from_file("stduy.csv"), "Did you mean 'study.csv'?"),
        (from_file("study.csv")[:-1], "data.covariates is required"),
        (from_file("study.csv", "[a,bb]"), "Did you mean 'b'?"),
        (from_file("study.csv", "a,b"), "'data.covariates=[a,b]' for a list"),
        (from_file("study.csv", "[âge,spend (usd)]"), "\"data.covariates=['âge','spend (usd)']\""),
    ],
)
def test_bad_input_gets_one_plain_message(folder, capsys, arguments, message):
    trial(100).to_csv("study.csv", index=False)
    assert run(*FAST, *arguments) == 2
    error = capsys.readouterr().err
    assert message in error and "Traceback" not in error
    assert not list(folder.glob("results/*/.catebench/cache/*"))


def test_listing_imports_nothing_heavy():
    code = "import catebench_experiments.cli.listing as m; m.show(None); print(*m.sys.modules)"
    words = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True
    ).stdout.split()
    assert "causal_forest" in words and not {"pandas", "numba", "mlflow", "hydra"} & set(words)
