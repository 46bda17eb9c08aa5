"""The command line, its files and its MLflow runs."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from helpers import (
    FAST,
    ROOT,
    from_file,
    install_plugin,
    mlflow_runs,
    run,
    spawn,
    stored_metrics,
    sweep,
    trial,
)


def test_the_quickstart(folder, capsys):
    smaller = ["replications=2", "design.n=300", "design.n_validation=300", "estimator.n_trees=60"]
    assert sweep("experiment=quickstart", *smaller, "bootstrap=19") == 0
    board = pd.read_csv("results/quickstart/leaderboard.csv")
    assert board.groupby(["estimator", "covariates", "design"]).ngroups == len(board) == 16
    assert "catebench ui" in capsys.readouterr().out
    client, runs = mlflow_runs()
    assert len(runs) == 16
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
    assert "distributions.png" in {file.path for file in client.list_artifacts(logged.info.run_id)}
    assert len(client.get_metric_history(logged.info.run_id, "replication/cate_mse")) == 2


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
        (["design=empirical", "design.shape=sin"], "Did you mean 'sine'?"),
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


def test_a_setting_reaches_only_the_estimators_that_have_it(folder):
    assert sweep("estimator=constant,tree", "estimator.min_leaf=20,40", "analyses=[]") == 0
    board = pd.read_csv("results/nsw/leaderboard.csv")
    assert sorted(board["estimator.min_leaf"].fillna(0)) == [0, 20, 40]


def test_the_example_plugin_installs_and_is_swept(folder):
    source = shutil.copytree(ROOT / "examples" / "ridge_plugin", folder / "source")
    install = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-deps",
        "--no-build-isolation",
    ]
    subprocess.run([*install, "--target", "site", source], check=True)
    path = {"PYTHONPATH": str(folder / "site")}
    assert "Ridge regression of the doubly robust score" in spawn("list", **path).stdout
    assert spawn("check", "ridge", **path).stdout.count("passed") == 10
    swept = spawn(
        "-m", "estimator=ridge,constant", "estimator.alpha=1,1e12", "analyses=[]", *FAST, **path
    )
    assert swept.returncode == 0, swept.stderr
    board = pd.read_csv("results/nsw/leaderboard.csv").set_index("estimator.alpha")
    assert abs(board.at[1e12, "score_mse_diff"]) < abs(board.at[1, "score_mse_diff"])


FAULTY = """
import os, numpy as np, catebench

class Raises(catebench.CateEstimator):
    def fit(self, sample): raise RuntimeError("cannot converge")
class Exits(catebench.CateEstimator):
    def fit(self, sample): raise SystemExit(3)
class Dies(catebench.CateEstimator):
    def fit(self, sample): os.kill(os.getpid(), 9)
class StoresNothing(catebench.CateEstimator):
    def __init__(self, alpha=1): pass
class Wide(catebench.CateEstimator):
    def fit(self, sample): return self
    def predict(self, x): return np.zeros((len(x), 2))

@catebench.hookimpl
def catebench_estimators():
    faulty = {"raises": Raises, "exits": Exits, "dies": Dies, "wide": Wide, "stores": StoresNothing}
    return faulty | {"constant": Raises, "optional": "a_package_that_is_missing:Model"}
"""


def test_faulty_plugins_are_reported_by_name_and_the_rest_finishes(folder):
    install_plugin(folder, "unloadable", "import a_package_that_is_missing")
    path = install_plugin(folder, "faulty", FAULTY)
    swept = spawn(
        "-m",
        "estimator=raises,dies,exits,wide,stores,optional,constant",
        "analyses=[]",
        *FAST,
        **path,
    )
    assert swept.returncode == 1
    assert "'unloadable' failed to load" in swept.stderr
    assert "'faulty' offers the estimator 'constant'" in swept.stderr
    board = pd.read_csv("results/nsw/leaderboard.csv").set_index("estimator")
    assert list(board["status"]) == ["finished"] + ["failed"] * 5 + ["skipped"]
    notes = {"raises": "cannot converge", "dies": "died", "exits": "SystemExit", "wide": "shape"}
    notes |= {"stores": "'stores' cannot be built", "optional": "No module named"}
    assert all(text in board.at[name, "note"] for name, text in notes.items())
    assert sorted(logged.info.status for logged in mlflow_runs()[1]) == ["FAILED"] * 5 + [
        "FINISHED",
        "KILLED",
    ]


OTHER_HOOKS = """
import numpy as np, pandas as pd, catebench

def coins(n: int = 100):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.random(n), "d": np.arange(n) % 2})
    return catebench.Study(frame.assign(y=3 * frame.d + rng.random(n)), "y", "d", ["x"])

class Means(catebench.NuisanceLearner):
    def predict_held_out(self, sample, target, weight, seed):
        return np.full(len(sample), np.average(target, weights=weight))

class FirstHalf(catebench.Design):
    default_replications, is_monte_carlo = 1, False
    def prepare(self, setting):
        half = setting.study.sample.subset(np.arange(100))
        return lambda number: catebench.Draw(setting.study, setting.adopt(half, number))

class Largest(catebench.Analysis):
    def run(self, held_out):
        return catebench.Findings({"largest (%)": held_out.effects.max()})

catebench_datasets = catebench.hookimpl(lambda: {"coins": coins})
catebench_nuisances = catebench.hookimpl(lambda: {"means": Means})
catebench_designs = catebench.hookimpl(lambda: {"first_half": FirstHalf})
catebench_analyses = catebench.hookimpl(lambda: {"largest": Largest})
"""


def test_the_other_hooks(folder):
    chosen = [
        "data=coins",
        "data.n=200",
        "nuisance=means",
        "design=first_half",
        "analyses=[largest]",
    ]
    result = spawn(*chosen, "estimator=constant", **install_plugin(folder, "hooks", OTHER_HOOKS))
    assert result.returncode == 0, result.stderr
    (metrics,) = stored_metrics("results/coins").values()
    assert metrics["n_rows"] == 100 and metrics["largest (%)"] == pytest.approx(3, abs=0.2)
    assert mlflow_runs()[1][0].data.metrics["largest ___"] == metrics["largest (%)"]


def test_listing_imports_nothing_heavy():
    code = "import catebench_experiments.cli.listing as m; m.show(None); print(*m.sys.modules)"
    words = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True
    ).stdout.split()
    assert "causal_forest" in words and not {"pandas", "numba", "mlflow", "hydra"} & set(words)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
def test_the_report_in_a_browser_and_text_stays_text(folder):
    name, level = "<img src=x onerror=document.write(6*7e5)> $\\alpha_$ [âge]", "=cmd|<b>&%"
    frame = (
        trial(800)
        .assign(c=np.resize([level, "plain"], 800))
        .rename(columns={"a": name, "b": "=2020"})
    )
    frame.to_csv("mes données.csv", index=False)
    arguments = [*from_file("mes données.csv", "all"), "data.truth=tau", "data.strata.c=levels"]
    assert (
        sweep(
            *arguments,
            "estimator=tree,constant",
            "analyses=[heterogeneity,model,strata]",
            "out=out",
        )
        == 0
    )
    report = folder / "out" / "report.html"
    written = report.read_bytes()
    report.unlink()
    assert run("report", "out") == 0 and report.read_bytes() == written

    # A copy with a script added says what the browser made of the page.
    loaded = "[...document.images].map(image => image.naturalWidth > 0)"
    probe = f"<script>onload = () => document.title = {loaded}</script>"
    (folder / "probe.html").write_text(written.decode().replace("default-src 'none'; ", "") + probe)
    flags = ["--headless", "--disable-gpu", "--disable-background-networking", "--no-first-run"]
    flags += [
        "--disable-component-update",
        "--disable-sync",
        "--disable-quic",
        f"--user-data-dir={folder}/browser",
    ]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)
    command = ["chromium", *flags, "--dump-dom", (folder / "probe.html").as_uri()]
    page = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    assert set(page.partition("<title>")[2].partition("<")[0].split(",")) == {"true"}
    assert "The effect differs between units" in page and "tree leads" in page
    assert "&lt;img src=x" in page and '<img src="x"' not in page and "<b>" not in page

    (tree,) = folder.glob("out/tree-*")
    assert "'=2020" in (tree / "projection.csv").read_text()
    assert (
        r"=cmd\textbar{}\textless{}b\textgreater{}\&\%" in (tree / "paper/strata.tex").read_text()
    )
