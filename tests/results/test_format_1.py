"""Both fixtures were written by catebench 0.2.0, from synthetic data."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from catebench.results import stored
from helpers import ROOT, from_file, run, stored_metrics, sweep

FIXTURES = ROOT / "tests" / "fixtures"


def test_a_monte_carlo_opens(folder, capsys):
    shutil.copytree(FIXTURES / "format_1", "out")
    expected = pd.read_csv("out/leaderboard.csv")[["estimator", "rank", "gap", "cate_mse"]]
    board = stored.load_sweep(Path("out")).board
    pd.testing.assert_frame_equal(board[expected.columns], expected, check_dtype=False)
    assert (
        run("report", "out") == 0 and "better than constant" in Path("out/report.html").read_text()
    )
    record = json.loads(Path("out/sweep.json").read_text())
    Path("out/sweep.json").write_text(json.dumps(record | {"format_version": 99}))
    assert run("report", "out") == 2 and "newer catebench" in capsys.readouterr().err


@pytest.mark.slow
def test_observed_data_can_be_added_to_and_run_again(folder):
    shutil.copytree(FIXTURES / "format_1_observed", folder, dirs_exist_ok=True)
    Path("out/ks.tex").write_text("my edit")
    before = {path: path.read_bytes() for path in Path("out").rglob("*.*")}
    (old,) = stored_metrics("out")
    chosen = [*from_file("synthetic.csv", "[a,b]"), "analyses=[]", "out=out"]
    assert sweep(*chosen, "estimator=constant,zero") == 0

    for path, content in before.items():
        kept = path if old in path.parts else path.parent / "from-0.2" / path.name
        assert kept.read_bytes() == content
    board = pd.read_csv("out/leaderboard.csv").fillna({"catebench": ""})
    assert board[["catebench", "rank"]].to_numpy().tolist() == [["", 1], ["", 2], ["0.2.0", 1]]
    assert f'href="{old}/distributions.csv"' in Path("out/report.html").read_text()

    Path("mine/experiment").mkdir(parents=True)
    shutil.copy(f"out/{old}/config.yaml", "mine/experiment/again.yaml")
    assert run("--config-dir", "mine", "experiment=again", "hydra/launcher=basic", "out=again") == 0
    (again,) = stored_metrics("again").values()
    assert again["ate"] == pytest.approx(board.at[2, "ate"], abs=board.at[2, "ate_se"])
