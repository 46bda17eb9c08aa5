"""A results folder over time: nothing is lost, nothing is stale, and other data do not mix in."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest

import catebench
from catebench.library import saving
from helpers import stored_metrics, trial

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


class Table(catebench.Analysis):
    def run(self, held_out):
        findings = catebench.Findings({"ks_max": 0.5})
        findings.add("mean", pd.DataFrame({"mean": [held_out.sample.outcome.mean()]}), "")
        return findings


def saved(data, out="out", **options):
    options = {"estimator": "constant", "analyses": [], "outcome": "y"} | options
    nuisance = catebench.nuisance_learner("forest", n_trees=20)
    result = catebench.analyse(data, treatment="d", covariates=["a"], nuisance=nuisance, **options)
    return result.save(out)


def board(*columns):
    return pd.read_csv("out/leaderboard.csv")[list(columns)].to_numpy().tolist()


def test_a_users_files_are_never_replaced(folder):
    trial(100).to_csv("leaderboard.csv", index=False)
    for name in ("report.html", "ks.csv"):
        Path(name).write_text("mine")
    mine = {path: path.read_bytes() for path in folder.iterdir()}
    with pytest.warns(UserWarning, match="is yours"):
        assert saved("leaderboard.csv", ".", analyses=[Table]) == Path("report.catebench.html")
    saved("leaderboard.csv", ".", estimator="zero")
    assert all(path.read_bytes() == content for path, content in mine.items())
    assert len(pd.read_csv("leaderboard.catebench.csv")) == 2

    Path("sweep.json").write_text('{"mine": 1}')
    with pytest.raises(catebench.InputError, match="not catebench's"):
        saved("leaderboard.csv", ".")
    assert Path("sweep.json").read_text() == '{"mine": 1}'


def test_an_edited_table_stays_and_is_not_taken_for_a_result(folder):
    trial(100).to_csv("study.csv", index=False)
    saved("study.csv", analyses=[Table])
    (run,) = folder.glob("out/constant-*")
    for name in ("paper/mean.tex", "mean.csv"):
        (run / name).write_text("my edit")
    report = saving.rebuild(Path("out")).report.read_text()
    assert re.search(r"changed or removed: \S+/mean", report) and "my edit" not in report

    (changed := trial(100, seed=1)).to_csv("study.csv", index=False)
    saved("study.csv", analyses=[Table])
    assert (run / "paper/mean.tex").read_text() == (run / "mean.csv").read_text() == "my edit"
    assert pd.read_csv(run / "mean.catebench.csv").at[0, "mean"] == pytest.approx(
        changed["y"].mean()
    )
    assert (run / "paper/mean.catebench.tex").exists()


def test_runs_accumulate_while_they_are_about_the_same_data(folder):
    trial(100).to_csv("first.csv", index=False)
    trial(120, seed=1).to_csv("second.csv", index=False)
    saved("first.csv", estimator="zero", analyses=[Table])
    saved(folder / "first.csv")
    assert board("estimator", "rank") == [["constant", 1], ["zero", 2]]
    saved("first.csv", outcome="c")
    assert board("data.outcome", "rank") == [["c", 1], ["y", 1], ["y", 2]]

    with pytest.warns(UserWarning, match="3 earlier runs are about other data"):
        report = saved("second.csv")
    assert board("n_rows") == [[120]] and "first.csv" not in report.read_text()
    assert not list(folder.glob("out/ks.*")) and len(stored_metrics("out")) == 4
    saved("first.csv")
    assert board("n_rows") == [[100]] * 3 and (folder / "out/ks.csv").exists()

    trial(90).to_csv("first.csv", index=False)
    saved("first.csv")
    assert board("n_rows") == [[90]]


def test_two_frames_never_share_a_runs_folder(folder):
    frame = trial(200)
    saved(frame[:90])
    saved(frame[90:])
    assert sorted(run["n_rows"] for run in stored_metrics("out").values()) == [90, 110]
    assert board("n_rows") == [[110]]


def test_runs_judged_on_other_scores_are_not_ranked_together(folder):
    frame = trial(100)
    saved(frame)
    saved(frame, estimator="zero")
    (record,) = folder.glob("out/zero-*/run.json")
    record.write_text(json.dumps(json.loads(record.read_text()) | {"draws": "other"}))
    saving.rebuild(Path("out"))
    assert board("rank") == [[1], [1]]
