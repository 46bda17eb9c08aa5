"""Seconds and peak memory of every feature, at several sizes, on a messy synthetic survey.

Usage: python benchmarks/features.py [--rows N ...] [--only KIND_OR_NAME ...]
                                     [--limit SECONDS] [--command]

Each measurement runs on one core in a fresh process, without imports and shared nuisances. With
--command it is instead the wall time of the whole command. A feature that would pass --limit at
the next size is left out there.
"""

import argparse
import multiprocessing
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import catebench
from catebench.bootstrap import Bootstrap
from catebench.design import Draw, Setting
from catebench.held_out import Fit
from catebench.nuisance import ForestLearner
from catebench.parallel import threads
from catebench.registry import defaults, registry
from catebench.sampling import generator
from catebench_plugins.datasets.file import file

ROLES = {"outcome": "y", "treatment": "d", "covariates": "all", "cluster": "id", "weight": "w"}
WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "dta": lambda frame, path: frame.to_stata(path, write_index=False),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
}


def survey(rows):
    """Weighted and clustered, with 8 numbers, 15 dummies, a category and missing values."""
    rng = generator(0, "survey", rows)
    frame = pd.DataFrame(rng.lognormal(0, 0.7, (rows, 8)).round(3)).add_prefix("x")
    frame = frame.join(pd.DataFrame(1 * (rng.random((rows, 15)) < 0.2)).add_prefix("has"))
    d = 1 * (rng.random(rows) < 0.2 + 0.3 * (frame["x0"] > 1))
    y = frame["x0"] + frame["has0"] + d * np.log(frame["x1"]) + rng.standard_normal(rows)
    frame["x2"] = frame["x2"].mask(rng.random(rows) < 0.1)
    region = [f"region {level}" for level in rng.integers(0, 20, rows)]
    return frame.assign(
        region=region, d=d, y=y, id=np.arange(rows) // 3, w=rng.uniform(0.5, 2, rows)
    )


def prepared(kind, name, rows, folder):
    """The work to time."""
    frame = survey(rows)
    if kind == "file":
        WRITERS[name](frame, path := Path(folder) / f"survey.{name}")
        return lambda: file(str(path), **ROLES).sample
    study = catebench.Study(frame, **ROLES, strata={"x1": "terciles"}, subgroups={"low": "y < 0"})
    sample = study.sample.refitted(learner=ForestLearner(10))
    if kind == "design":
        settings = {"n": rows // 3} if "n" in defaults(registry().load(kind, name)) else {}
        setting = Setting(study, 0, lambda drawn, *_: drawn.refitted(learner=ForestLearner(10)))
        return lambda: registry().build(kind, name, **settings).prepare(setting)(0)
    if kind == "nuisance":
        return lambda: sample.refitted(learner=registry().build(kind, name)).dr_score
    _ = sample.dr_score, sample.outcome_mean
    if kind == "estimator":
        return lambda: catebench.estimator(name).fit(sample).predict_held_out()
    model = "causal_tree" if name in ("nodes", "stability") else "causal_forest"
    fit = Fit(catebench.estimator(model).clone(n_trees=50), Draw(study, sample))
    held_out = fit.held_out(Bootstrap(fit, 20, refit=False))
    return lambda: registry().build(kind, name).run(held_out)


def in_process(kind, name, rows):
    with tempfile.TemporaryDirectory() as folder, threads(1):
        try:
            prepared(kind, name, 300, folder)()
            work, start = prepared(kind, name, rows, folder), time.process_time()
            work()
        except (catebench.Unsupported, catebench.InputError):
            return np.nan, np.nan
    return time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def by_command(kind, name, rows):
    with tempfile.TemporaryDirectory() as folder:
        suffix = name if kind == "file" else "parquet"
        WRITERS[suffix](survey(rows), Path(folder) / f"survey.{suffix}")
        settings = {"data": "file", "data.path": f"survey.{suffix}", "estimator": "constant"}
        settings |= {f"data.{role}": column for role, column in ROLES.items()}
        settings |= {"replications": 1, "bootstrap": 20, "refit": "false", "analyses": "[]"}
        settings |= {"file": {}, "analysis": {"analyses": name}}.get(kind, {kind: name})
        command = [sys.executable, "-m", "catebench_experiments"]
        start = time.perf_counter()
        subprocess.run(
            [*command, *(f"{k}={v}" for k, v in settings.items())], cwd=folder, capture_output=True
        )
    return time.perf_counter() - start, resource.getrusage(
        resource.RUSAGE_CHILDREN
    ).ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 30_000, 300_000])
    parser.add_argument("--only", nargs="+")
    parser.add_argument("--limit", type=float, default=np.inf)
    parser.add_argument("--command", action="store_true")
    options = parser.parse_args()
    names = {kind: list(entries) for kind, entries in registry().entries.items() if kind != "data"}
    measure = by_command if options.command else in_process
    sizes = "".join(f"{f'{rows:,} rows':>21}" for rows in options.rows)
    print(f"{'':30}{sizes}   growth at 10 times the size")
    with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        for kind, offered in (names | {"file": WRITERS}).items():
            for name in offered:
                if options.only and not {kind, name} & set(options.only):
                    continue
                times, line = {}, f"{kind + ' ' + name:30}"
                for rows in options.rows:
                    if times and times[max(times)] * rows / max(times) > options.limit:
                        break
                    times[rows], megabytes = pool.apply(measure, (kind, name, rows))
                    line += f"{times[rows]:10.2f} s{megabytes:6.0f} MB"
                (small, first), (large, last) = (
                    list(times.items())[i] for i in (-min(len(times), 2), -1)
                )
                growth = (
                    f"{(last / first) ** (1 / np.log10(large / small)):8.1f}"
                    if large > small
                    else ""
                )
                print(line + growth, flush=True)


if __name__ == "__main__":
    main()
