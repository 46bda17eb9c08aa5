"""Plugins that are installed beside catebench, in a sweep."""

import re
import shlex
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from catebench.core.registry import Entry, registry
from helpers import (
    FAST,
    ROOT,
    SMALL,
    from_file,
    install_plugin,
    mlflow_runs,
    spawn,
    statuses,
    stored_metrics,
    sweep,
    trial,
)


@pytest.mark.slow
def test_the_example_plugin_goes_from_its_folder_to_the_table_and_a_tuned_variant(folder):
    source = shutil.copytree(ROOT / "examples" / "ridge_plugin", folder / "source")
    own = [source / name for name in ("catebench_ridge.py", "pyproject.toml")]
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
    assert sum(len(path.read_text().splitlines()) for path in own) < 40

    manual = (ROOT / "docs/experiments.md").read_text().replace("\\\n", "")
    (line,) = re.findall(r"^catebench (--multirun name=ridge .*)", manual, re.MULTILINE)
    smaller = ["design.n=100,200", "design.n_validation=100", "replications=2", "measures=[pehe]"]
    smaller += ["hydra.sweeper.n_trials=3", "hydra/launcher=basic", "estimator.n_trees=20", *FAST]
    swept = spawn(*shlex.split(line), *smaller, **path)
    assert swept.returncode == 0, swept.stderr
    table = pd.read_csv("results/ridge/comparison.csv", index_col="design")
    assert len(table) == 5 and table[["ridge", "ridge (tuned)", "constant"]].notna().all(axis=None)
    assert (folder / "results/ridge/learning_curve_design_n.pdf").exists()
    tuned = [run for run in mlflow_runs()[1] if "(tuned)" in run.info.run_name]
    assert len(tuned) == 4 and tuned[0].data.tags["version.catebench-ridge"] == "0.1.0"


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


@pytest.mark.slow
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
    (path,) = folder.glob("results/nsw/raises-*/traceback.txt")
    assert str(path) in swept.stderr and "faulty.py" in path.read_text()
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


@pytest.mark.slow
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


@pytest.mark.slow
def test_changed_data_or_code_are_never_answered_from_the_cache(folder):
    source = (
        "import catebench, numpy as np\n"
        "class Flat(catebench.CateEstimator):\n"
        "    def fit(self, sample): import level; self.level = level.VALUE\n"
        "    def predict(self, x): return np.full(len(x), self.level)\n"
        "catebench_estimators = catebench.hookimpl(lambda: {'flat': Flat})"
    )
    path = install_plugin(folder, "flat", source)

    def metrics(frame, value):
        frame.to_csv("study.csv", index=False)
        (folder / "site" / "level.py").write_text(f"VALUE = {value}")
        assert (
            spawn(
                *from_file("study.csv"), "estimator=flat", "analyses=effects", *FAST, **path
            ).returncode
            == 0
        )
        return next(iter(stored_metrics("results/study").values()))

    frame = trial(100)
    first, second = metrics(frame, 1), metrics(frame, 2)
    assert (first["cate_mean"], second["cate_mean"]) == (1, 2)
    assert metrics(frame.assign(y=2 * frame["y"]), 2)["ate"] == pytest.approx(2 * first["ate"])


READS_A_FILE = """
import numpy as np, catebench

class Shifted(catebench.Design):
    default_replications, is_monte_carlo = 1, False
    def prepare(self, setting):
        sample = setting.study.sample
        effect = np.loadtxt("shift.txt") * sample.treatment
        shifted = sample.refitted(outcome=sample.outcome + effect)
        return lambda number: catebench.Draw(setting.study, setting.adopt(shifted, number))

class Broken(catebench.Analysis):
    def run(self, held_out):
        open("shift.txt").read().index("0")
        return catebench.Findings()

catebench_designs = catebench.hookimpl(lambda: {"shifted": Shifted})
catebench_analyses = catebench.hookimpl(lambda: {"broken": Broken})
"""


@pytest.mark.slow
def test_a_file_that_a_design_reads_and_an_analysis_that_fails(folder, monkeypatch, capsys):
    plugins = {}
    exec(READS_A_FILE, plugins)
    for kind, name in [("design", "Shifted"), ("analysis", "Broken")]:
        monkeypatch.setitem(registry().entries[kind], name.lower(), Entry("test", plugins[name]))
    trial(200).to_csv("study.csv", index=False)

    def outcome(shift):
        (folder / "shift.txt").write_text(str(shift))
        chosen = ["design=shifted", "estimator=constant", "analyses=[broken]", "out=out"]
        code = sweep(*from_file("study.csv"), *chosen)
        (metrics,) = stored_metrics("out").values()
        return code, round(metrics["ate"]), "1 to run" in capsys.readouterr().err

    assert [outcome(shift) for shift in (0, 0, 11)] == [(0, 2, True), (0, 2, False), (1, 13, True)]
    assert "The analysis 'broken' failed" in pd.read_csv("out/leaderboard.csv").at[0, "note"]


PRE_EMPTED = """
import os, pathlib, signal, time, numpy as np, catebench

class PreEmpted(catebench.CateEstimator):
    def fit(self, sample):
        if not os.path.exists("once"):
            pathlib.Path("once").touch()
            os.kill(os.getpid(), signal.SIGUSR2)
            time.sleep(30)
    def predict(self, x): return np.zeros(len(x))

catebench_estimators = catebench.hookimpl(lambda: {"pre_empted": PreEmpted})
"""


@pytest.mark.slow
def test_a_pre_empted_job_is_requeued(folder):
    chosen = [*SMALL, *FAST, "replications=1", "estimator=pre_empted"]
    environment = install_plugin(folder, "pre_empted", PRE_EMPTED)
    result = spawn(*chosen, "hydra/launcher=submitit_local", **environment)
    assert result.returncode == 0, result.stderr
    logs = folder.glob("out/logs/*/.submitit/*/*_log.*")
    assert "this job is preempted" in "".join(log.read_text() for log in logs)
    assert statuses() == ["FINISHED"]
