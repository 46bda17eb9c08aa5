"""Processor time from data frame to held-out effects, nuisances included, with 2,000 trees.

Usage: python benchmarks/speed.py [--cases FOLDER] [--keep FOLDER] [--econml-trees N]

With --cases it runs the files speed_*.csv there, in the layout that cases.py describes. grf needs
about twenty minutes for those of 50,000 rows.
"""

import argparse
from functools import partial

import pandas as pd

import cases
import catebench
import peers
from catebench.registry import registry


def own_cases():
    study = registry().build("data", "jobs_first_synthetic")
    roles = {"jobs_first": "d", "earnings": "y", "person": "id"}
    panel = study.frame[[*study.covariate_set("all"), *roles, "tau"]].rename(columns=roles)
    return {
        "1,000 x 10": cases.synthetic("nie_wager_b", 1000, width=10),
        "4,000 x 23": cases.synthetic("wager_athey", 4000, width=23),
        "panel, 33,614 x 68": panel.fillna(-1),
        "50,000 x 20": cases.synthetic("wager_athey", 50_000, width=20),
    }


def ours(case):
    model = catebench.estimator("causal_forest", n_trees=2000, n_jobs=1)
    return peers.timed(lambda: model.fit(cases.sample_of(case)).predict_held_out())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases")
    parser.add_argument("--keep", help="a folder that keeps grf's results and times between runs")
    parser.add_argument("--econml-trees", type=int, default=2000)
    options = parser.parse_args()
    contenders = {"catebench": ours, "econml": partial(peers.econml, n_trees=options.econml_trees)}
    if peers.RSCRIPT:
        contenders["grf"] = partial(peers.remembered, peers.grf, folder=options.keep)
    else:
        print(peers.NO_R)
    ours(cases.synthetic("nie_wager_a", 100))  # Compilation is not timed.

    chosen = cases.from_folder(options.cases, "speed_*") if options.cases else own_cases()
    seconds = {
        name: {peer: fit(case)["seconds"][0] for peer, fit in contenders.items()}
        for name, case in chosen.items()
    }
    table = pd.DataFrame(seconds).T
    print(
        table.join(table.iloc[:, 1:].div(table["catebench"], axis=0).add_suffix(" / ours")).round(1)
    )


if __name__ == "__main__":
    main()
