"""Do the intervals and tests of subgroups, curves, drivers, policies, arms and instruments hold?

Usage: python benchmarks/questions.py [--draws N] [--first SEED] [--studies NAME ...]
                                      [--parts NAME ...] [--workers N]

The studies are those of hard_studies.py, so the effect is the same for everyone. The nuisances are
the default ones, and the estimator is a causal forest.
"""

import argparse

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import catebench
import hard_studies
from catebench.contracts.held_out import Split
from catebench.core.parallel import threads
from catebench.core.randomness import generator
from catebench.fitting.fit import Fit
from catebench.fitting.splits import Splits
from catebench.inference.constant_effect import evidence
from catebench.inference.terms import covariate_terms

STUDIES = ["nsw", "cps_dummies", "wealth_lopsided", "htv_weighted", "wealth_clustered"]
STUDIES += ["cps_blocked", "nsw_pairs", "few_clusters"]


def held_out(frame, roles, seed, **more):
    """The first two covariates give a subgroup and strata."""
    roles = {"covariates": "all"} | roles | more
    first, *others = catebench.Study(frame, "y", "d", **roles).covariate_set("all")
    subgroups = {"high": f"{first} > {frame[first].quantile(0.6, 'lower') - 1e-9}"}
    strata = dict.fromkeys(others[:1], "terciles")
    study = catebench.Study(frame, "y", "d", subgroups=subgroups, strata=strata, **roles)
    sample = study.sample.refitted(seed=seed, learner=catebench.nuisance_learner("blend"))
    fit = Fit(catebench.estimator("causal_forest", n_trees=400), catebench.Draw(study, sample))
    return catebench.HeldOut(study, sample, np.zeros(len(sample)), splits=Splits(fit))


def tables(name, held, **settings):
    try:
        return catebench.plugin("analysis", name, **settings).run(held).tables
    except catebench.Unsupported:
        return {}


def covers(table, truth):
    """An estimate that is withheld, or an interval without ends, claims nothing."""
    return ~((table["lower"] > truth + 1e-9) | (table["upper"] < truth - 1e-9))


def rejects(table, column="p"):
    return (table[column] < 0.05).any()


def who_gains(frame, roles, effect, seed):
    held, found = held_out(frame, roles, seed), {}
    own = tables("subgroups", held) | tables("curves", held)
    found["subgroups"] = covers(own["subgroup_effects"].dropna(subset="se"), effect).mean()
    if (tests := own.get("subgroup_tests")) is not None:
        is_joint = tests["se"].isna()
        found["differences"] = covers(tests[~is_joint], 0).mean()
        found["Holm test"], found["joint test"] = (
            rejects(tests[rows], "p_holm") for rows in (~is_joint, is_joint)
        )
    if (curves := own.get("curves")) is not None:
        found["bands"] = covers(curves, effect).groupby(curves["covariate"]).all().mean()

    declared = held.study.baseline_subgroups(held.sample)
    tests = evidence(held.sample, held.splits, covariate_terms(held.sample), declared)
    found["headline test"] = rejects(tests[-1:])

    # At this cost no rule gains anything over any other.
    value = tables("policy", held, cost=effect, bins=16)["policy_value"]
    found["policy"] = covers(value, 0).mean()
    found["policy gain test"] = (value.query("against == 'treating at random'")["lower"] > 0).mean()
    sample = held.sample

    # Under a fixed ranking, a profile's target is its own mean over the draws.
    fixed = Split(sample.schema.matrix(sample.x)[:, 0], np.zeros(len(sample), int))
    ranked = catebench.HeldOut(held.study, sample, fixed.effects, splits=[fixed])
    return found | {"profile": tables("profiles", ranked).get("profiles")}


def drivers_and_cells(frame, roles, effect, seed):
    held = held_out(frame, roles, seed)
    cells = catebench.estimator("local_constant").fit(held.sample).details()["cells"]
    found = {"cells": covers(cells.dropna(subset="se"), effect).mean()}
    if (table := tables("drivers", held).get("drivers")) is not None:
        found |= {"drivers": covers(table, 0).mean(), "drivers test": rejects(table, "p_holm")}
    return found


def several_arms(frame, roles, effect, seed):
    """Every second treated cluster, at random, is in another arm with the same effect."""
    unit = frame[roles["cluster"]] if "cluster" in roles else frame.index.to_series()
    second = generator(seed, "arms").integers(2, size=unit.max() + 1)[unit]
    own = tables(
        "joint", held_out(frame.assign(d=frame["d"] * (1 + second)), roles, seed, arms="all")
    )
    found = {"arms": covers(own["arms"].dropna(subset="se"), effect).mean()}
    if (contrasts := own.get("arm_contrasts")) is not None:
        found["arm contrasts"] = covers(contrasts.dropna(subset="se"), 0).mean()
    return found


def instrument(frame, roles, effect, seed):
    """The coin is an offer. Those with high outcomes take part anyway, and some others comply."""
    untreated, found = frame["y"] - effect * frame["d"], {}
    eagerness = (untreated.rank(pct=True) + generator(seed, "take-up").random(len(frame))) / 2
    for name, least in [("strong", 0.35), ("weak", 0.66)]:
        d = 1 * (eagerness > np.where(frame["d"], least, 0.7))
        offered = frame.assign(z=frame["d"], d=d, y=untreated + effect * d)
        table = tables("compliers", held_out(offered, roles, seed, instrument="z"))["compliers"]
        found[f"late, {name}"] = covers(table[:1], effect).mean()
        found[f"late in groups, {name}"] = covers(table[1:], effect).mean()
    return found


PARTS = {part.__name__: part for part in (who_gains, drivers_and_cells, several_arms, instrument)}


def shares(study, options):
    rows = []
    for seed in range(options.first, options.first + options.draws):
        drawn, row = hard_studies.STUDIES[study](generator(seed, study)), {}
        try:
            with threads(1):
                for part in options.parts:
                    row |= PARTS[part](*drawn, seed)
        except catebench.InputError:
            row = {"refused": 1}
        rows.append({"refused": 0} | row)
    table = pd.DataFrame(rows)
    if "profile" in table:
        profiles = pd.concat(list(table.pop("profile").dropna()))
        target = profiles.groupby("variable")["estimate"].transform("mean")
        table["profiles"] = covers(profiles, target).mean()
    return 100 * table.astype(float).mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--studies", nargs="+", default=STUDIES, choices=hard_studies.STUDIES)
    parser.add_argument("--parts", nargs="+", default=list(PARTS), choices=PARTS)
    parser.add_argument("--workers", type=int, default=-1)
    options = parser.parse_args()
    found = Parallel(options.workers)(delayed(shares)(name, options) for name in options.studies)
    print("Percent of 95% intervals that cover, and of 5% tests that reject.")
    print(pd.concat(found, axis=1, keys=options.studies).round(1).to_string(na_rep=""))


if __name__ == "__main__":
    main()
