"""No analysis names or describes the few people planted here."""

import re

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

from catebench.core.registry import registry
from helpers import analyse, small, study_of, trial

NAMES = ("Quillfeather", "Marrowby")  # invented places, with one unit and with two
OUTCOME, PAIR, INCOME = 987.654321, (41.2345678, -17.3141592), 7_654_321.0
ANALYSES = [
    name for name, entry in registry().entries["analysis"].items() if entry.plugin == "builtin"
]


def planted(periods):
    """With several periods, the planted people have many rows and are still one cluster each."""
    frame = trial(300).assign(
        town=np.resize(["north", "south"], 300), income=lambda f: f["c"].abs()
    )
    frame.loc[:2, ["town", "d", "y"]] = [
        [NAMES[0], 1, OUTCOME],
        [NAMES[1], 1, PAIR[0]],
        [NAMES[1], 0, PAIR[1]],
    ]
    frame.loc[3, "income"] = INCOME
    return (
        frame.assign(lone=1.0 * (frame.index == 0))
        .loc[frame.index.repeat(periods)]
        .reset_index(names="id")
    )


ESTIMATORS = {
    "tree": (small("tree", min_leaf=1), ["model", "nodes", "stability"]),
    "causal_tree": (small("causal_tree", min_arm=2), ["model", "nodes"]),
    "causal_forest": (small("causal_forest"), ["model", "effects", "forest_size"]),
    "local_constant": (small("local_constant"), ANALYSES),
}


@pytest.fixture(scope="module", params=[(name, n) for name in ESTIMATORS for n in (1, 6)], ids=str)
def run(request):
    (estimator, names), frame = ESTIMATORS[request.param[0]], planted(request.param[1])
    study = study_of(
        frame,
        covariates=["a", "b", "town", "income", "lone"],
        cluster="id",
        strata={"town": "levels"},
        key_controls=["town", "lone"],
        subgroups={"richest": "income > 1000"},
        lines={"own": "income"},
    )
    analyses = [registry().build("analysis", name).clone(splits=2) for name in names]
    return frame, analyse(study, analyses, estimator, bootstrap=3, refit=False).findings


def texts(findings):
    """All that a reader could see, by where it is."""
    yield "notes", " ".join([*findings.notes, *map(str, findings.metrics.items())])
    for name, table in findings.tables.items():
        yield name, f"{name} {findings.captions[name]} {table.to_csv()}"
    for name, draw in findings.figures.items():
        draw(figure := Figure(), findings.tables[name])
        yield name, " ".join(text.get_text() for text in figure.findobj(Text))


@pytest.mark.slow
def test_no_rare_name_and_no_ones_value_is_shown(run):
    frame, findings = run
    telltale = np.array([OUTCOME, *PAIR, PAIR[0] - PAIR[1], INCOME, INCOME / 2])
    leaks = set()
    for where, text in texts(findings):
        numbers = np.array(re.findall(r"-?\d+\.?\d*(?:e[-+]\d+)?", text), float)
        leaks |= {(where, name) for name in NAMES if name in text}
        leaks |= {(where, v) for v in telltale if np.isclose(numbers, v, rtol=1e-5).any()}
    for where, table in findings.tables.items():
        cells = table.select_dtypes(float).to_numpy()
        if np.isin(cells, frame["y"]).any():
            leaks.add((where, "an exact outcome"))
        labels = table.select_dtypes(exclude="number").eq("lone").any(axis=1)
        if where != "importances" and table[labels].filter(
            regex="mean|estimate|^node |quartile"
        ).notna().any(axis=None):
            leaks.add((where, "a dummy for one person"))
    assert not leaks


@pytest.mark.slow
def test_no_count_step_or_bin_holds_fewer_than_five_units(run):
    frame, findings = run
    periods = len(frame) / frame["id"].nunique()
    for where, table in findings.tables.items():
        counts = table.filter(["n_treated", "n_control"]).astype(float) / periods
        assert not ((counts > 0) & (counts < 5)).any(axis=None), where


def test_curves_and_histograms_move_in_steps_of_five_units():
    frame = planted(1)
    study = study_of(frame, propensity=0.5)
    tables = analyse(study, ["descriptives", "ks", "nuisances"], "constant").findings.tables
    treated, control = frame["d"].sum(), (1 - frame["d"]).sum()
    steps = [
        np.diff(tables["outcome_distributions"]["treated"], prepend=0) * treated,
        np.diff(tables["distributions"]["y0"], prepend=0) * control,
        np.diff(tables["distributions"]["y0_simulated"], prepend=0) * treated,
        tables["overlap"]["controls"] * control,
        tables["predicted_outcomes"]["treated"] * len(frame),
    ]
    for units in steps:
        assert units[units > 1e-9].min().round(6) >= 5
    assert tables["outcome_distributions"]["outcome"].max() < frame["y"].nlargest(5).min()


def test_a_tree_names_no_rare_level_and_its_cut_gives_no_value_away():
    frame = trial(1200, noise=0.1).assign(town=np.resize(["north", "south"], 1200))
    frame.loc[:3, "town"] = NAMES[0]
    frame["income"] = np.where(frame["a"] > 0, 1234.5678 + 100 * frame["c"].abs(), 0)
    frame["y"] += 5 * frame["d"] * (frame["town"] != "south")
    study = study_of(frame, covariates=["town", "income", "b"], propensity=0.5)
    rules = set(analyse(study, ["model"], "tree").findings.tables["tree"]["rule"])
    assert {"income <= 600", "income > 600"} <= rules
    assert any(rule.endswith("and 1 more") for rule in rules)
    assert NAMES[0] not in str(rules)
