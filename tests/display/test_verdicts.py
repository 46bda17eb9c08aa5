from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from catebench.display import run_names, verdicts
from catebench.display.contest import CONSTANT, Contest
from catebench.results.stored import FORMAT_VERSION, StoredRun, StoredSweep, side_by_side

NOISE = np.random.default_rng(0).standard_normal(20)
NOISE -= NOISE.mean()
STUDY = {"n_rows": 500, "n_clusters": 500, "n_clipped": 0, "ate": 1.0, "ate_se": 0.5}


def stored(estimator, losses=1 + 0 * NOISE, settings=(), metrics=None, **record):
    parameters = {"estimator": estimator, "covariates": "all", "design": "d", "replications": 20}
    usual = {"format_version": FORMAT_VERSION, "status": "finished", "reason": "", "notes": []}
    usual |= {"synthetic": True, "is_monte_carlo": True, "data_title": "", "left_out": {}}
    usual |= {"contest": "", "draws": "", "parameters": parameters | dict(settings)}
    error = np.mean(losses)
    truth = {"cate_mse": error, "cate_mse_diff": error - 20, "cate_mse_diff_se": 1}
    metrics = (metrics or truth) | {"fit_seconds": 1, "replications": 20}
    return StoredRun(Path(f"{estimator}{settings}"), usual | record, metrics, losses)


def observed(estimator, gap, p):
    """Its error is `gap` standard errors above a constant's."""
    metrics = STUDY | {"score_mse_diff": gap, "score_mse_diff_se": 1, "heterogeneity_p": p}
    losses = 9 + gap + np.roll(NOISE, len(estimator))
    return stored(estimator, losses, metrics=metrics, is_monte_carlo=False, synthetic=False)


def contest(*runs):
    (only,) = StoredSweep(Path(), "", side_by_side(runs)).contests()
    return Contest(*only)


def said(*runs):
    return " ".join(verdicts.sentences(contest(*runs)))


@pytest.mark.parametrize(
    ("gaps", "sentence", "standings"),
    [
        ([5], "a leads. All others are behind it.", ["best", "behind"]),
        ([0.01, 5], "a leads. It cannot be told from b.", ["best", "tied with best", "behind"]),
    ],
)
def test_a_lead_is_clear_only_beyond_the_noise(gaps, sentence, standings):
    runs = [*(stored(n, 1 + gap + NOISE) for n, gap in zip("bc", gaps, strict=False)), stored("a")]
    assert sentence in said(*runs) and "judged against the planted true effects" in said(*runs)
    table = contest(*runs).table
    assert list(table["standing"]) == [*standings, "behind"]
    assert list(table["error"]) == pytest.approx(np.sqrt([1, *np.add(gaps, 1), 20]))


def test_one_replication_cannot_put_a_run_behind():
    runs = stored("a", np.array([1.0])), stored("b", np.array([9.0]))
    assert "a leads. It cannot be told from b." in said(*runs)


def test_no_one_leads_over_failures():
    failed = stored("b", status="failed", reason="It broke.")
    assert "leads" not in said(failed, stored("a")) and "b: It broke." in said(failed, stored("a"))
    assert said(failed) == "No cell finished. It broke."


def test_runs_that_agree_are_not_penalised_and_one_lucky_run_is():
    assert "differs between units (p = 0.030" in said(*(observed(n, 0, 0.03) for n in "abc"))
    assert "No heterogeneity" in said(*map(observed, "abc", [0] * 3, [0.03, 0.5, 0.5], strict=True))


def test_beating_a_constant_allows_for_the_number_of_rivals():
    assert contest(observed("a", -1.8, 0.01)).winners == ["a"]
    assert not contest(*map(observed, "abc", [-1.8, 0, 0], [0.01] * 3, strict=True)).winners


@given(
    st.lists(st.floats(-5, 5).filter(lambda gap: abs(gap) > 0.01), min_size=1, max_size=3),
    st.sampled_from([0.001, 0.4]),
    st.booleans(),
)
def test_the_verdicts_never_contradict_each_other(gaps, p, has_constant):
    runs = [observed("x" * (n + 1), gap, p) for n, gap in enumerate(gaps)]
    runs += [observed("constant", 0, p)] * has_constant
    text, table = said(*runs), contest(*runs).table.set_index("name")
    standing = table["standing"]["constant" if has_constant else CONSTANT]
    beats = "Better than a constant" in text or "x predicts the effects better" in text
    assert not (beats and "No heterogeneity" in text)
    assert beats == (standing == "behind")
    assert (standing == "best") == (min(gaps) > 0) == ("No estimator was shown" in text)
    assert beats or "leads" not in text


def test_headings_and_names_say_what_differs_and_what_is_synthetic():
    leaves = [stored("tree", settings={"estimator.min_leaf": size}) for size in (5, 9)]
    runs = contest(*leaves, stored("forest", settings={"estimator.min_leaf": 7, "splits": 2})).runs
    assert run_names.heading(runs) == "design d, 20 replications (synthetic outcomes)"
    names = ["tree (estimator.min_leaf=5)", "tree (estimator.min_leaf=9)", "forest"]
    assert run_names.names(runs) == names
    real = contest(stored("a", synthetic=False, is_monte_carlo=False, data_title="A trial")).runs
    assert run_names.heading(real) == "A trial, design d"


def test_a_run_that_is_repeated_with_other_analyses_is_no_rival():
    few, more = (stored("tree", settings={"analyses": one}) for one in (["a"], ["a", "b"]))
    repeated = contest(few, more)
    assert list(repeated.table["name"]) == ["tree", CONSTANT]
    assert verdicts.sentences(repeated) == verdicts.sentences(contest(few))


def test_a_note_is_said_once_with_the_runs_that_it_is_about():
    common = {"left_out": {"without an outcome": 1200, "of zero weight": 0}}
    idle = "The analysis 'nodes' does not apply. It is no tree."
    first = stored("a", notes=["Few clusters.", "Ignores weights.", idle], **common)
    assert run_names.notes(contest(first, stored("b", notes=["Few clusters."], **common)).runs) == [
        "Left out: 1,200 rows without an outcome.",
        "Few clusters.",
        "a: Ignores weights.",
    ]
    assert idle in run_names.notes(contest(first).runs)
