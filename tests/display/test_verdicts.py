from pathlib import Path

import numpy as np
import pytest

from catebench.display import verdicts
from catebench.results.stored import FORMAT_VERSION, StoredRun, StoredSweep, side_by_side

NOISE = np.random.default_rng(0).standard_normal(20)
NOISE -= NOISE.mean()


def stored(estimator, losses=1 + 0 * NOISE, settings=(), **record):
    parameters = {"estimator": estimator, "covariates": "all", "design": "d", "replications": 20}
    usual = {"format_version": FORMAT_VERSION, "status": "finished", "reason": "", "notes": []}
    usual |= {"synthetic": True, "is_monte_carlo": True, "data_title": "", "left_out": {}}
    usual |= {"contest": "", "draws": "", "parameters": parameters | dict(settings)}
    metrics = {"cate_mse": np.mean(losses), "fit_seconds": 1}
    return StoredRun(Path(f"{estimator}{settings}"), usual | record, metrics, losses)


def contest(*runs):
    (only,) = StoredSweep(Path(), "", side_by_side(runs)).contests()
    return only


@pytest.mark.parametrize(
    ("gaps", "sentence", "standings"),
    [
        ([5], "a leads. All others are behind it.", ["best", "behind"]),
        ([0.01, 5], "a leads. It cannot be told from b.", ["best", "tied with best", "behind"]),
    ],
)
def test_a_lead_is_clear_only_beyond_the_noise(gaps, sentence, standings):
    rivals = [stored(name, 1 + gap + NOISE) for name, gap in zip("bc", gaps, strict=False)]
    runs, board = contest(*rivals, stored("a"))
    planted, lead = verdicts.verdict(runs, board)[:2]
    assert lead == sentence and "says nothing of real heterogeneity" in planted
    assert list(verdicts.summary_table(runs, board)["standing"]) == standings


def test_one_replication_cannot_put_a_run_behind():
    runs, board = contest(stored("a", np.array([1.0])), stored("b", np.array([9.0])))
    assert "a leads. It cannot be told from b." in verdicts.verdict(runs, board)


def test_no_one_leads_alone_or_over_failures():
    failed = stored("b", status="failed", reason="It broke.")
    runs, board = contest(failed, stored("a"))
    assert not any("leads" in line for line in verdicts.verdict(runs, board))
    assert verdicts.notes(runs) == ["b: It broke."]
    assert verdicts.verdict(*contest(failed)) == ["No cell finished."]


def test_headings_and_names_say_what_differs_and_what_is_synthetic():
    leaves = [stored("tree", settings={"estimator.min_leaf": size}) for size in (5, 9)]
    runs, _ = contest(*leaves, stored("forest", settings={"estimator.min_leaf": 7, "splits": 2}))
    assert verdicts.heading(runs) == "design d, 20 replications (synthetic outcomes)"
    names = ["tree (estimator.min_leaf=5)", "tree (estimator.min_leaf=9)", "forest"]
    assert verdicts.names(runs) == names
    real, _ = contest(stored("a", synthetic=False, is_monte_carlo=False, data_title="A trial"))
    assert verdicts.heading(real) == "A trial, design d"


def test_a_note_is_said_once_with_the_runs_that_it_is_about():
    common = {"left_out": {"without an outcome": 1200, "of zero weight": 0}}
    unasked = "The analysis 'model' does not apply. It has no tables."
    first = stored("a", notes=["Few clusters.", "Ignores weights.", unasked], **common)
    runs, _ = contest(first, stored("b", notes=["Few clusters."], **common))
    assert verdicts.notes(runs) == [
        "Left out: 1,200 rows without an outcome.",
        "All: Few clusters.",
        "a: Ignores weights.",
    ]
