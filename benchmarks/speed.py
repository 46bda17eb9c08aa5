"""Processor time from data frame to held-out effects, nuisances included, with 2,000 trees.

`stacked` has its own defaults, and also gives its intervals.

Usage: python benchmarks/speed.py [--cases FOLDER] [--pattern GLOB] [--keep FOLDER]
                                  [--econml-trees N]

With --cases it runs the files speed_*.csv there, or those of --pattern, in the layout that
cases.py describes. grf needs about twenty minutes for those of 50,000 rows.
"""

import argparse
from functools import partial

import numpy as np
import pandas as pd

import cases
import catebench
import peers
import surveys

SHORT = 1000  # rows


def own_cases():
    sizes = {"wide": 2000, "dummies": 3000, "levels": 3000, "weighted": 20_000}
    chosen = {
        "athey_imbens_1, 1,000": cases.synthetic("athey_imbens_1", 1000),
        "nie_wager_b, 1,000": cases.synthetic("nie_wager_b", 1000, width=10),
    }
    for shape in surveys.SHAPES:
        for rows in (1000, sizes.get(shape, 8000)):
            chosen[f"{shape}, {rows:,}"] = surveys.shaped(shape, rows)
    return chosen


def stacked(case):
    def effects():
        sample = cases.sample_of(case, nuisance=catebench.nuisance_learner("blend"))
        model = catebench.estimator("stacked", n_jobs=1).fit(sample)
        model.predict_held_out_std()
        return model.predict_held_out()

    return peers.timed(effects)


def forest(case):
    model = catebench.estimator("causal_forest", n_trees=2000, n_jobs=1)
    return peers.timed(lambda: model.fit(cases.sample_of(case)).predict_held_out())


def best_times(contenders, case):
    """A short fit is at the mercy of the machine's other users, so all take three turns."""
    turns = range(3 if len(case) <= SHORT else 1)
    times = [{name: fit(case)["seconds"][0] for name, fit in contenders.items()} for _ in turns]
    return pd.DataFrame(times).min()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases")
    parser.add_argument("--pattern", default="speed_*")
    parser.add_argument("--keep", help="a folder that keeps grf's results and times between runs")
    parser.add_argument("--econml-trees", type=int, default=2000, help="0 leaves it out")
    options = parser.parse_args()
    contenders = dict(ours := {"causal_forest": forest, "stacked": stacked})
    if options.econml_trees:
        contenders["econml"] = partial(peers.econml, n_trees=options.econml_trees)
    if peers.RSCRIPT:
        contenders["grf"] = partial(peers.remembered, peers.grf, folder=options.keep)
    else:
        print(peers.NO_R)
    for fit in ours.values():  # Compilation is not timed.
        fit(cases.synthetic("nie_wager_a", 1000))

    chosen = cases.from_folder(options.cases, options.pattern) if options.cases else own_cases()
    table = pd.DataFrame({name: best_times(contenders, case) for name, case in chosen.items()}).T
    pairs = [(peer, own) for peer in contenders if peer not in ours for own in ours]
    ratios = pd.DataFrame({f"{peer} / {own}": table[peer] / table[own] for peer, own in pairs})
    print(table.join(ratios).round(2).to_string())
    print(f"\ngeometric mean\n{np.exp(np.log(ratios).mean()).round(1).to_string()}")


if __name__ == "__main__":
    main()
