"""Do the default intervals cover, and do the default tests hold their level and find real effects?

Usage: python benchmarks/inference.py [--draws N] [--first SEED] [--studies NAME ...]
                                      [--estimators NAME ...] [--workers N]

Each study is a Monte Carlo design, scored by the built-in measure `inference` and by one more.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import catebench
import hard_studies
from catebench.core.randomness import derive_seed, generator
from catebench.core.registry import registry
from catebench.display.contest import Contest
from catebench.evaluation import losses
from catebench.evaluation.leaderboard import Entrant, leaderboard
from catebench.fitting.fit import Fit
from catebench.results.stored import StoredRun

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


COLUMNS = {"ate_coverage": "ate", "att_coverage": "att", "group_coverage": "groups"}
COLUMNS |= {name: name for name in ("contrasts", "projection")}
COLUMNS["heterogeneity_rejects"] = "headline"
TESTS = ["groups_equal", "top_less_bottom", "autoc", "qini", "calibration"]
COLUMNS |= {name: name for name in (*TESTS, "beats", "behind")}


class HardStudy(catebench.Design):
    """A draw that the checks of the design refuse counts as a failed replication."""

    uses_data = False

    def __init__(self, study="nsw", first=0):
        self.study, self.first = study, first

    def prepare(self, setting):
        def draw(replication):
            seed = self.first + replication
            frame, roles, effect = STUDIES[self.study](generator(seed, self.study))
            study = catebench.Study(frame, "y", "d", **{"covariates": "all"} | roles)
            sample = setting.adopt(study.sample).refitted(seed=derive_seed(seed, "observed", 0))
            truth = None if effect is None else np.full(len(sample), float(effect))
            return catebench.Draw(study, sample, truth=truth)

        return draw


class UnderTheNull(catebench.Measure):
    """The other intervals and tests, where the effect is constant."""

    def measure(self, replication):
        if replication.draw.truth is None:
            return {}
        draw, effects = replication.draw, replication.effects
        held_out = catebench.HeldOut(draw.study, draw.sample, effects, splits=replication.splits)
        findings = catebench.plugin("analysis", "heterogeneity").run(held_out)
        found = {name: findings.metrics.get(f"{name}_p", 1) < 0.05 for name in TESTS}
        found["contrasts"] = covers_zero(findings.tables["group_tests"])
        found["projection"] = covers_zero(findings.tables["projection"][1:])
        return found | against_a_constant(catebench.Draw(draw.study, draw.sample), effects)


def covers_zero(table):
    rows = table.dropna(subset="lower")
    return ((rows["lower"] <= 0) & (rows["upper"] >= 0)).mean()


def against_a_constant(draw, effects):
    """No estimator is better than a constant, so none beats it, and it is never behind."""
    own, flat = (
        {"effects": effects, "seconds": 0},
        Fit(catebench.estimator("constant"), draw).arrays,
    )
    metrics = losses.sample_measures(draw.sample) | losses.fit_measures(draw, own)
    row = pd.DataFrame([metrics | {"estimator": "", "status": "finished"}])
    run = StoredRun(Path(), {"is_monte_carlo": False}, metrics, np.empty(0), {"estimator": ""})
    entrants = [
        Entrant(
            {"is_flat": arrays is flat}, "", "finished", "", {}, losses.cluster_losses(draw, arrays)
        )
        for arrays in (own, flat)
    ]
    return {
        "beats": bool(Contest([run], row).winners),
        "behind": not leaderboard(entrants).query("is_flat")["tied_with_best"].item(),
    }


def shares(study, options):
    board = catebench.compare(
        estimators=options.estimators,
        design=HardStudy(study, options.first),
        measures=["inference", UnderTheNull],
        replications=options.draws,
        n_jobs=1,
        progress=False,
    )
    board = board.set_index("estimator").loc[options.estimators]
    table = 100 * board.reindex(columns=COLUMNS).rename(columns=COLUMNS)
    return table.assign(refused=100 * board["n_failed"] / options.draws)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--studies", nargs="+", default=list(STUDIES), choices=STUDIES)
    parser.add_argument("--estimators", nargs="+", default=ESTIMATORS)
    parser.add_argument("--workers", type=int, default=-1)
    options = parser.parse_args()
    found = Parallel(options.workers)(delayed(shares)(name, options) for name in options.studies)
    table = pd.concat(found, keys=options.studies)
    print("Percent of 95% intervals that cover, and of 5% tests that reject.")
    print(table.round(1).to_string(na_rep=""))
    print(table.query("ate >= 0").agg(["min", "mean", "max"]).round(1).to_string())


if __name__ == "__main__":
    main()
