"""The whole default analysis of a synthetic study: its time, its memory and its error.

Usage: python benchmarks/analysis.py [--rows N] [--columns N] [--peer]

The command runs on all cores. With --peer, `analyse` runs on one, beside the same tables from grf.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from scipy.special import expit

import catebench
import peers
from catebench.core.randomness import generator

ROLES = {"outcome": "y", "treatment": "d", "covariates": "all"}


def study(rows, columns):
    """A third of the covariates are dummies. It returns the frame and the true effects."""
    rng = generator(0, "analysis", rows)
    x = pd.DataFrame(rng.standard_normal((rows, columns)).round(4)).add_prefix("x")
    for name in x.columns[-(columns // 3) :]:
        x[name] = 1 * (x[name] > 0.5)
    dummy = x.iloc[:, -1]
    d, tau = 1 * (rng.random(rows) < expit(x["x0"] / 2)), 1 + x["x1"] * (x["x2"] > 0) + dummy / 2
    y = np.sin(x["x0"]) + x["x3"] * x["x4"] + dummy + d * tau + rng.standard_normal(rows)
    return x.assign(d=d, y=y.round(4)), tau


def by_command(frame, truth):
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(Path(folder, "study.csv"), index=False)
        keys = [f"data.{role}={name}" for role, name in (ROLES | {"path": "study.csv"}).items()]
        command = [sys.executable, "-m", "catebench_experiments", "data=file", *keys]
        start, peak = time.perf_counter(), 0
        process = psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(
                    peak, sum(p.memory_info().rss for p in [process, *process.children(True)])
                )
            time.sleep(0.1)
        seconds = time.perf_counter() - start
        effects = pd.read_csv(next(Path(folder).glob("results/study/*/cate.csv")))["cate"]
    error = np.sqrt(np.mean((effects - truth) ** 2))
    print(f"The command: {seconds:.1f} wall seconds, {peak / 1e9:.2f} GB, error {error:.3f}")


def beside_grf(frame, truth):
    def effects(rows, splits=None):
        result = catebench.analyse(rows, **ROLES, splits=splits, n_jobs=1, progress=False)
        return result.predictions["cate"]

    effects(frame[:500])  # Imports and compilation are not timed.
    found = {"catebench": peers.timed(lambda: effects(frame))}
    found["catebench, splits=1"] = peers.timed(lambda: effects(frame, 1))
    found["grf"] = peers.run_r("analysis.R", frame)
    for name, table in found.items():
        error = np.sqrt(np.mean((table["effect"] - truth) ** 2))
        print(f"{name}: {table['seconds'][0]:.1f} processor seconds, error {error:.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5000)
    parser.add_argument("--columns", type=int, default=60)
    parser.add_argument("--peer", action="store_true")
    options = parser.parse_args()
    frame, truth = study(options.rows, options.columns)
    by_command(frame, truth)
    if options.peer:
        beside_grf(frame, truth) if peers.RSCRIPT else print(peers.NO_R)


if __name__ == "__main__":
    main()
