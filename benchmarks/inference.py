"""Do the default intervals cover, and do the default tests hold their level and find real effects?

Usage: python benchmarks/inference.py [--draws N] [--first SEED] [--studies NAME ...]
                                      [--estimators NAME ...] [--log FILE] [--workers N]

Every draw is a run with the default settings. With --log, each result is added to that file, and
what it holds already is not run again.
"""

import argparse
import json
from pathlib import Path

import pandas as pd
from joblib import Parallel, delayed

import catebench
import hard_studies
from catebench.core.cache import Cache
from catebench.core.parallel import threads
from catebench.core.randomness import generator
from catebench.core.registry import registry
from catebench.display.headline import against_constant
from catebench.evaluation.cell import Cell
from catebench.evaluation.leaderboard import Entrant, leaderboard

ESTIMATORS = ["stacked", "causal_forest", "random_forest", "tree"]


def _smooth(design, rows, **settings):
    def study(rng):
        frame = registry().build("design", design, **settings).simulate(rng, rows)
        return frame.drop(columns="tau"), {}, None

    return study


def _interaction(rng):
    frame, roles, _ = hard_studies.skewed(rng, 1000)
    gain = frame["d"] * 0.35 * frame["x1"] * frame["x2"]
    return frame.assign(y=frame["x0"] + gain + rng.standard_normal(1000)), roles, None


# The effect varies in these, with enough noise that a test can miss it.
POWER = {
    "power: skewed": lambda rng: (*hard_studies.skewed(rng, slope=4500)[:2], None),
    "power: nie_wager_a": _smooth("nie_wager_a", 1000),
    "power: nie_wager_b": _smooth("nie_wager_b", 500, noise=4.0),
    "power: nie_wager_d": _smooth("nie_wager_d", 500, noise=3.0),
    "power: wager_athey": _smooth("wager_athey", 500, noise=3.0),
    "power: interaction": _interaction,
}
STUDIES = hard_studies.STUDIES | POWER


def covered(table, truth):
    rows = table.dropna(subset="lower")
    return ((rows["lower"] <= truth) & (truth <= rows["upper"])).mean()


def judge(result, effect):
    metrics, tables = result.findings.metrics, result.findings.tables
    if effect is None:
        return {"headline": metrics["heterogeneity_p"] < 0.05}
    found = {
        name: metrics[f"{name}_lower"] <= effect <= metrics[f"{name}_upper"]
        for name in ("ate", "att")
    }
    found["groups"] = covered(tables["group_effects"], effect)
    found["contrasts"] = covered(tables["group_tests"], 0)
    found["projection"] = covered(tables["projection"][1:], 0)
    tests = {"headline": "heterogeneity", "joint": "groups_equal", "top": "top_less_bottom"}
    tests |= {name: name for name in ("autoc", "qini", "calibration")}
    found |= {name: metrics.get(f"{key}_p", 1) < 0.05 for name, key in tests.items()}
    row = pd.DataFrame([metrics | {"estimator": "", "name": ""}])
    found["beats"] = "Better" in " ".join(against_constant(row, "score_mse_diff", False))
    return found


def draw(name, seed, estimators):
    frame, roles, effect = STUDIES[name](generator(seed, name))
    study = catebench.Study(frame, "y", "d", **{"covariates": "all"} | roles)
    labels, cache = {"study": name, "seed": seed}, Cache()
    try:
        _ = study.sample
    except catebench.InputError:
        return [labels | {"estimator": estimator, "refused": 1.0} for estimator in estimators]

    def run(estimator, *analyses):
        design, built = registry().build("design", "observed"), catebench.estimator(estimator)
        with threads(1):
            result = Cell(study, design, built, analyses=analyses, seed=seed, cache=cache).run()
        assert result.status == "finished", (name, seed, estimator, result.traceback)
        return result

    rows, constant = [], run("constant")
    for estimator in estimators:
        result = run(estimator, registry().build("analysis", "heterogeneity"))
        found = judge(result, effect)
        if effect is not None:  # No estimator is better than the constant, so it is never behind.
            entrants = [
                Entrant({"is_constant": r is constant}, "", "finished", "", {}, r.losses)
                for r in (result, constant)
            ]
            found["behind"] = (
                not leaderboard(entrants).query("is_constant")["tied_with_best"].item()
            )
        rows.append(
            labels
            | {"estimator": estimator, "refused": 0.0}
            | {k: float(v) for k, v in found.items()}
        )
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--studies", nargs="+", default=list(STUDIES), choices=STUDIES)
    parser.add_argument("--estimators", nargs="+", default=ESTIMATORS)
    parser.add_argument("--log", type=Path)
    parser.add_argument("--workers", type=int, default=-1)
    options = parser.parse_args()
    log, seeds = options.log, range(options.first, options.first + options.draws)
    rows = list(map(json.loads, log.read_text().splitlines())) if log and log.exists() else []
    done = {(row["study"], row["seed"], row["estimator"]) for row in rows}
    tasks = [
        delayed(draw)(name, seed, missing)
        for seed in seeds
        for name in options.studies
        if (missing := [e for e in options.estimators if (name, seed, e) not in done])
    ]
    for new in Parallel(options.workers, return_as="generator_unordered")(tasks):
        rows += new
        if log:
            with log.open("a") as file:
                file.writelines(json.dumps(row) + "\n" for row in new)

    table = pd.DataFrame(rows).query(
        "seed in @seeds and study in @options.studies and estimator in @options.estimators"
    )
    by_cell = table.drop(columns="seed").groupby(["study", "estimator"], sort=False)
    shares = (100 * by_cell.mean()).round(1).assign(draws=by_cell.size())
    print("Percent of 95% intervals that cover, and of 5% tests that reject.")
    print(shares.to_string(na_rep=""))
    print(shares.query("ate >= 0").agg(["min", "mean", "max"]).round(1).to_string())


if __name__ == "__main__":
    main()
