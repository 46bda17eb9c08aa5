"""How often does each specification find the theory's predictions? The trials are synthetic.

Usage: python benchmarks/jobs_first.py [--effect 0] [--draws N] [--bootstrap N] [--workers N]
"""

import argparse

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import catebench
from catebench.core.cache import Cache
from catebench.core.parallel import threads
from catebench.core.registry import registry
from catebench.evaluation.cell import Cell

SETS = ["baseline", "decent", "kitchen_sink"]
SPECIFICATIONS = [
    ("local_constant", "baseline"),
    *((name, covariates) for name in ("tree", "random_forest") for covariates in SETS),
    ("causal_forest", "kitchen_sink"),
    ("modified_outcome", "kitchen_sink"),
]


def trial(seed, options):
    study = registry().build("data", "jobs_first_synthetic", effect=options.effect, seed=seed)
    analyses = [catebench.plugin("analysis", name) for name in ("theory", "sorted_effects")]
    settings = {"bootstrap": options.bootstrap, "refit_trees": 50, "seed": seed, "cache": Cache()}
    design, rows = catebench.plugin("design", "observed"), {}
    for name, covariates in SPECIFICATIONS:
        estimator = catebench.estimator(name)
        cell = Cell(study, design, estimator, covariates, analyses=analyses, **settings)
        with threads(1):
            tables = cell.run().findings.tables
        theory, curve = tables["theory"], tables["sorted_effects"]
        expected = theory["predicted"].replace("none", "not significant")
        row = dict(zip(theory["untreated_outcome"], theory["found"] == expected, strict=True))
        row["all three signs"] = all([*row.values()][:3])
        row = {key: 100.0 * value for key, value in row.items()}
        truth = np.quantile(study.frame["tau"], curve["percentile"] / 100)
        for column in ("uncorrected", "estimate"):
            row[f"sorted {column}, error"] = np.sqrt(np.mean((curve[column] - truth) ** 2))
        row["sorted mean less ATE"] = curve["estimate"].mean() - tables["averages"]["estimate"][0]
        rows[f"{name}, {covariates}"] = row
    return pd.DataFrame(rows).T


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--effect", type=float, default=1.0)
    parser.add_argument("--draws", type=int, default=40)
    parser.add_argument("--bootstrap", type=int, default=20)
    parser.add_argument("--workers", type=int, default=-1)
    options = parser.parse_args()
    # The generator was calibrated on the first few seeds.
    seeds, found = range(100, 100 + options.draws), []
    parallel = Parallel(options.workers, return_as="generator")
    for table in parallel(delayed(trial)(seed, options) for seed in seeds):
        found.append(table)
        if len(found) % 10 == 0 or len(found) == options.draws:
            print(f"Percent of {len(found)} trials that agree with the theory; errors in dollars.")
            print((sum(found) / len(found)).round().to_string(), flush=True)


if __name__ == "__main__":
    main()
