import inspect
import json
import pydoc
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import yaml

import catebench
from catebench import InputError
from catebench.core import progress
from helpers import ROOT, from_file, run, small, stored_metrics, sweep, trial

ROLES = {"outcome": "y", "treatment": "d", "covariates": ["a", "b", "c"]}


def quick(frame, **options):
    usual = {"estimator": "constant", "analyses": [], **ROLES}
    nuisance = catebench.nuisance_learner("forest", n_trees=50)
    return catebench.analyse(frame, nuisance=nuisance, **usual | options)


@pytest.mark.slow
def test_both_doors_give_the_same_numbers_and_the_same_folder(folder):
    frame = trial(300).assign(site=np.arange(300) // 3)
    frame.loc[5, "y"] = np.nan
    frame.to_csv("study.csv", index=False)
    keys = ["data.cluster=site", "estimator.n_trees=60", "splits=2", "seed=3", "out=command"]
    assert sweep(*from_file("study.csv"), *keys) == 0
    before = set(folder.rglob("*"))
    result = catebench.analyse(
        "study.csv",
        **ROLES,
        cluster="site",
        estimator=small("stacked"),
        nuisance=catebench.nuisance_learner("forest", n_trees=50),
        splits=2,
        seed=3,
    )
    figure = result.figure("group_effects")
    assert set(folder.rglob("*")) == before and figure._repr_png_().startswith(b"\x89PNG")
    assert result.save("library") == Path("library/report.html")

    def files(out):
        hidden = {".catebench", "logs"}
        paths = [path for path in Path(out).rglob("*.*") if not hidden & set(path.parts)]
        return {path.relative_to(out): path.read_bytes() for path in paths}

    command, library = files("command"), files("library")
    differing = {path.name for path in command if command[path] != library[path]}
    timed = {"metrics.json", "run.json", "sweep.json", "leaderboard.csv", "report.html"}
    assert command.keys() == library.keys() and differing <= timed | {"config.yaml"}
    assert stored_metrics("command") == stored_metrics("library")
    (name,) = stored_metrics("library")
    configs = [yaml.safe_load(own[Path(name, "config.yaml")]) for own in (command, library)]
    assert configs[0] == configs[1]
    assert result.metrics == json.loads(library[Path(name, "metrics.json")])
    for table, stem in [
        (result.tables["group_effects"], "group_effects"),
        (result.predictions, "cate"),
    ]:
        stored = pd.read_csv(f"command/{name}/{stem}.csv")
        pd.testing.assert_frame_equal(
            table.select_dtypes(float),
            stored[table.select_dtypes(float).columns],
            check_dtype=False,
        )
    assert (
        result.model.predict(frame.assign(a=1)).mean()
        > result.model.predict(frame.assign(a=-1)).mean() + 1
    )
    assert "299 rows" in repr(result) and "The average effect" in repr(result)
    assert "<table" in result._repr_html_()


def test_the_defaults_are_the_commands():
    config = yaml.safe_load((ROOT / "conf" / "config.yaml").read_text())
    config |= {k: v for group in config["defaults"][1:] for k, v in group.items()}
    parameters = inspect.signature(catebench.analyse).parameters
    shared = parameters.keys() & config.keys() - {"covariates", "data"}
    own = {key: parameters[key].default for key in shared}
    assert len(own) >= 10
    own |= {key: list(own[key]) for key in ("analyses", "measures")}
    assert own == {key: config[key] for key in own}


def test_any_frame_and_any_index_give_the_same_result():
    frame = trial(150)
    expected = quick(frame)
    odd = frame.set_axis(pd.MultiIndex.from_arrays([["x"] * 150, np.arange(150) % 7]))
    for other in (quick(odd, covariates=frame.columns[:3]), quick(pl.from_pandas(frame))):
        pd.testing.assert_frame_equal(other.predictions, expected.predictions)
    assert abs(expected.metrics["ate"] - frame["tau"].mean()) < 3 * expected.metrics["ate_se"]


def test_controls_are_adjusted_for_but_not_modelled(folder):
    frame = trial(1000)
    frame["d"] = (frame["b"] + np.random.default_rng(1).normal(0, 1.5, 1000) > 0).astype(int)
    frame["y"] = 2 * frame["b"] + frame["d"] + frame["c"]
    frame.to_csv("study.csv", index=False)
    adjusted = quick("study.csv", covariates=["a"], controls=["b", "c"])
    assert adjusted.metrics["ate"] == pytest.approx(1, abs=0.2)
    assert quick(frame, covariates=["a"]).metrics["ate"] > 2
    assert list(adjusted.model.sample_.x) == ["a"]

    adjusted.save("out")
    (config,) = folder.glob("out/*/config.yaml")
    (folder / "mine/experiment").mkdir(parents=True)
    (folder / "mine/experiment/again.yaml").write_text(config.read_text())
    assert run("--config-dir", "mine", "experiment=again", "hydra/launcher=basic", "out=again") == 0
    assert stored_metrics("again") == stored_metrics("out")


class Declines(catebench.CateEstimator):
    def fit(self, sample):
        raise catebench.Unsupported("It cannot honour data.cluster.")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"outcome": None}, "^outcome is required"),
        ({"clustr": "a"}, "Did you mean 'cluster'"),
        ({"covariates": ["aa"]}, "Did you mean 'a'"),
        ({"estimator": "forrest"}, "Unknown estimator"),
        ({"estimator": np.mean}, "catebench.CateEstimator"),
        ({"estimator": small("tree").set_params(min_leaf=0)}, "^min_leaf is 0"),
        ({"estimator": Declines}, "cannot honour cluster"),
        ({"analyses": ["ks", "ks"]}, "'ks' twice"),
        ({"weight": trial(100)["a"]}, "^weight takes the names of columns"),
        ({"splits": 0}, "^splits is 0"),
        ({"seed": 1.5}, "^seed is 1.5"),
        ({"covariate_set": "few"}, "Unknown covariate set"),
        ({"n_jobs": 0}, "^n_jobs is 0"),
    ],
)
def test_a_refusal_names_the_argument(options, message):
    with pytest.raises(InputError, match=message) as caught:
        quick(trial(100), **options)
    assert "data." not in str(caught.value).replace("the data.", "")


class Broken(catebench.Analysis):
    def run(self, held_out):
        raise OSError(2, "No such file", "/home/a user/notes.txt")


class Mistaken(catebench.Analysis):
    def run(self, held_out):
        return catebench.Findings({"share": "half"})


class Undrawable(catebench.Analysis):
    def run(self, held_out):
        findings = catebench.Findings()
        findings.add("<b>", pd.DataFrame({"value": [1]}), "", lambda figure, table: table["other"])
        return findings


def test_a_failing_analysis_or_figure_loses_only_itself(folder):
    with pytest.warns(UserWarning, match="'Broken' failed.*'Mistaken' failed"):
        result = quick(trial(100), analyses=[Broken, Mistaken, "nodes", Undrawable, "effects"])
    assert {"ate", "cate_mean"} <= result.metrics.keys() and "share" not in result.metrics
    assert any(note.startswith("The analysis 'nodes' does not apply. ") for note in result.notes)
    with pytest.warns(UserWarning, match="The figure '<b>' failed"):
        report = result.save("out").read_text()
    (saved,) = folder.glob("out/constant-*")
    names = {path.name for path in saved.iterdir()}
    assert {"b.csv", "effects.png", "cate.csv", "traceback.txt"} <= names and "b.png" not in names
    assert "notes.txt" in report and "a user" not in report and "<b>" not in report


def test_a_plugins_settings_reach_it():
    design = catebench.plugin("design", "nie_wager_a", n=120, n_validation=50)
    result = quick(None, design=design, replications=2)
    assert result.metrics["n_rows"] == 120 and "error against the true effects" in repr(result)
    with pytest.raises(InputError, match=r"^level is 95"):
        catebench.plugin("analysis", "heterogeneity", level=95)


def test_long_work_says_where_it_is(monkeypatch, capsys):
    lines = []
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0.001)
    monkeypatch.setattr(progress, "say", lines.append)
    quick(trial(100), progress=False)
    assert not lines
    quick(trial(100))
    assert "  constant: fitting the nuisances" in lines


def test_the_public_names_are_listed_and_the_arguments_described():
    assert set(dir(catebench)) == {*catebench.__all__, "__version__"}
    source = inspect.getsource(catebench)
    for name in catebench.__all__:
        assert getattr(catebench, name) and f" {name}" in source.partition("__all__")[0]
    for function in (catebench.analyse, catebench.compare):
        for name in inspect.signature(function).parameters:
            assert f"{name}: " in pydoc.getdoc(function)
