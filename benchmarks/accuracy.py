"""Held-out CATE MSE, coverage and processor time, beside grf and the Bayesian causal forest.

Usage: python benchmarks/accuracy.py [--cases FOLDER] [--seeds N] [--keep FOLDER] [--bcf]

Without --cases it runs the designs of `cases.designs`. With it, it runs the files accuracy_*.csv
there, in the layout that cases.py describes.
"""

import argparse

import numpy as np
import pandas as pd

import cases
import catebench
import peers


def measure(name, case, options):
    results = {}
    for estimator in ("causal_forest", "stacked"):
        model = catebench.estimator(estimator, n_jobs=1)
        results[estimator] = peers.timed(
            lambda model=model: model.fit(cases.sample_of(case)).predict_held_out()
        )
        results[estimator]["std"] = model.predict_held_out_std()
    for peer in [peers.grf] * bool(peers.RSCRIPT) + [peers.bcf] * options.bcf:
        results[peer.__name__] = peers.remembered(peer, case, options.keep)
    for estimator, result in results.items():
        error = result["effect"] - case["tau"].to_numpy()
        row = {"mse": (error**2).mean(), "seconds": result["seconds"][0]}
        if "std" in result:
            row["coverage"] = (error.abs() <= 1.96 * result["std"]).mean()
            missed = (error.abs() - 1.96 * result["std"]).clip(lower=0)
            row["interval score"] = (2 * 1.96 * result["std"] + 40 * missed).mean()
            row["se over rmse"] = result["std"].median() / row["mse"] ** 0.5
        yield {"case": name, "estimator": estimator, **row}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases")
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--keep", help="a folder that keeps the peers' results between runs")
    parser.add_argument("--bcf", action="store_true", help="needs stochtree")
    options = parser.parse_args()
    if not peers.RSCRIPT:
        print(peers.NO_R)
    catebench.estimator("stacked").fit(cases.sample_of(cases.synthetic("nie_wager_a", 200)))

    chosen = [cases.from_folder(options.cases, "accuracy_*")] if options.cases else None
    rows = [
        row
        for found in chosen or map(cases.designs, range(options.seeds))
        for name, case in found.items()
        for row in measure(name, case, options)
    ]
    table = pd.DataFrame(rows).pivot_table(index="case", columns="estimator", sort=False)
    forest = "grf" if peers.RSCRIPT else "causal_forest"
    references = {
        "mse": forest,
        "seconds": forest,
        "interval score": "bcf" if options.bcf else forest,
    }
    for measure_name, reference in references.items():
        ratios = table[measure_name].div(table[measure_name][reference], axis=0)
        ratios.loc["geometric mean"] = np.exp(np.log(ratios).mean())
        print(f"\n{measure_name}, as a multiple of {reference}'s\n{ratios.round(2)}")
    coverage = table["coverage"].copy()
    coverage.loc["mean"] = coverage.mean()
    print(f"\ncoverage of 95% intervals\n{coverage.round(3)}")
    widths = np.exp(np.log(table["se over rmse"]).mean())
    print(f"\nmedian standard error over RMSE, geometric mean\n{widths.round(2)}")


if __name__ == "__main__":
    main()
