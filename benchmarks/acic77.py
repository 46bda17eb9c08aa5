"""The default average effects and `stacked` on the 77 settings of the ACIC 2016 challenge.

Usage: python benchmarks/acic77.py FOLDER [--workers N]

FOLDER has x.csv.gz; outcomes.csv.gz with setting, d, y and tau; settings.csv; and entrants.csv with
entrant, setting, satt and true_satt. Errors are in standard deviations of the outcome.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import catebench


def measure(frame, true_satt):
    result = catebench.analyse(
        frame, "y", "d", "all", truth="tau", analyses=[], splits=1, n_jobs=1, progress=False
    )
    found, spread = result.metrics, frame["y"].std()
    return {
        "att squared error": ((found["att"] - true_satt) / spread) ** 2,
        "satt covers": found["satt_lower"] <= true_satt <= found["satt_upper"],
        "satt length": (found["satt_upper"] - found["satt_lower"]) / spread,
        "ate covers": found["ate_lower"] <= frame["tau"].mean() <= found["ate_upper"],
        "root PEHE, held out": found["pehe"] / spread,
        "root PEHE of predict": found["pehe_in"] / spread,
        "unit intervals cover": found["coverage"],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--workers", type=int, default=-1)
    options = parser.parse_args()
    names = ["x.csv.gz", "outcomes.csv.gz", "settings.csv", "entrants.csv"]
    x, outcomes, settings, entrants = (pd.read_csv(options.folder / name) for name in names)
    truth, parts = entrants.groupby("setting")["true_satt"].first(), outcomes.groupby("setting")
    rows = Parallel(options.workers)(
        delayed(measure)(x.join(part[["d", "y", "tau"]].reset_index(drop=True)), truth[setting])
        for setting, part in parts
    )
    table = pd.DataFrame(rows, truth.index).astype(float)
    is_full = settings.set_index("setting")["overlap.trt"] == "full"
    means = pd.DataFrame({"all": table.mean(), "full overlap": table[is_full].mean()})
    means.loc["att RMSE"] = np.sqrt(means.loc["att squared error"])
    print(means.drop("att squared error").round(4))
    errors = (entrants["satt"] - entrants["true_satt"]) / entrants["setting"].map(parts["y"].std())
    print(np.sqrt((errors**2).groupby(entrants["entrant"]).mean()).nsmallest(3).round(4))


if __name__ == "__main__":
    main()
