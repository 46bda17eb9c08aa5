"""The parts beside their fastest peers, in processor seconds on one core and on synthetic data.

Usage: python benchmarks/tools.py [forests tree matching stepwise refit sweep]
"""

import sys
from functools import partial
from itertools import combinations_with_replacement, product

import numpy as np
import pandas as pd
import statsmodels.api as sm

import cases
import catebench
import peers
import surveys
from catebench.contracts.design import Draw
from catebench.core.parallel import threads
from catebench.core.randomness import bootstrap_counts, generator
from catebench.core.registry import registry
from catebench.fitting.bootstrap import Bootstrap
from catebench.fitting.fit import Fit
from catebench.stats.matching import Matches
from catebench.stats.stepwise import StepwiseLogit
from catebench.trees.pruning import PrunedTree
from catebench.trees.rules import MEAN, Rule
from catebench.trees.targets import Mean
from catebench.trees.warm_up import warm_up
from peers import seconds


def in_r(tool, case, column="seconds", **settings):
    if not peers.RSCRIPT:
        return np.nan if column else dict.fromkeys(["regression", "prediction", "errors"], np.nan)
    row = peers.run_r("tools.R", case, TOOL=tool, **settings).iloc[0]
    return row[column] if column else row


def forests():
    for shape in ("missing", "messy"):
        yield from _forests(shape, surveys.shaped(shape, 10_000))


def _forests(shape, case):
    sample, theirs = cases.sample_of(case), in_r("forests", peers.with_dummies(case), None)
    yield f"regression forest, {shape}", seconds(lambda: sample.outcome_mean), theirs["regression"]
    model = catebench.estimator("causal_forest", n_trees=500).fit(sample)
    yield f"new rows, {shape}", seconds(lambda: model.predict(case)), theirs["prediction"]
    model.predict_std(case[:2])
    yield f"standard errors, {shape}", seconds(lambda: model.predict_std(case)), theirs["errors"]


def tree():
    for shape, rows in product(("weighted", "missing", "dummies", "wide"), (3000, 30_000)):
        case = surveys.shaped(shape, rows)
        sample = cases.sample_of(case)
        codes, target = sample.schema.codes(sample.x), Mean(sample.outcome, sample.weight)
        data = codes, sample.schema.levels, Rule(MEAN, 50), target, target
        ours = seconds(partial(PrunedTree, *data, sample.folds(10), sample.cluster))
        yield f"pruned tree, {shape}, {rows:,} rows (rpart)", ours, in_r("rpart", case)


def matching():
    for n in (20_000, 200_000, 2_000_000):
        case = cases.synthetic("nie_wager_c", n)
        score, d, y = case[["x1", "d", "y"]].to_numpy().T
        ours = seconds(partial(_matched, score, d, y))
        yield (
            f"matching, {n:,} rows (Matching)",
            ours,
            in_r("matching", case) if n == 20_000 else np.nan,
        )


def _matched(score, treatment, outcome):
    weight, cluster, predicted = np.ones(len(score)), np.arange(len(score)), np.zeros(len(score))
    return Matches(score, treatment, weight, 4).estimate(
        outcome, cluster, weight, "larger", predicted
    )


def stepwise():
    sample = registry().build("data", "college_synthetic").sample
    x, d = sample.schema.numeric(sample.x).iloc[:, :22].to_numpy(), sample.treatment
    found = []
    ours = seconds(lambda: found.append(StepwiseLogit(x, d, np.ones(len(d)))))
    z = (x - x.mean(axis=0)) / x.std(axis=0)

    def refitted(terms):
        design = np.column_stack([z[:, term].prod(axis=1) for term in terms])
        try:
            return sm.Logit(d, design).fit(disp=0, warn_convergence=False).llf
        except np.linalg.LinAlgError:
            return -np.inf

    def search(terms, candidates, threshold):
        while fits := {term: refitted([*terms, term]) for term in candidates if term not in terms}:
            best = max(fits, key=fits.get)
            if 2 * (fits[best] - refitted(terms)) < threshold:
                break
            terms = [*terms, best]
        return terms

    def by_refitting():
        terms = search([()], [(column,) for column in range(22)], 1)
        pairs = combinations_with_replacement(sorted(sum(terms, ())), 2)
        found.append(
            search(terms, [(a, b) for a, b in pairs if a != b or len(set(x[:, a])) > 2], 3.84)
        )

    theirs = seconds(by_refitting)
    agree = "the same" if found[0].terms == found[1] else "other"
    yield f"stepwise logit, {agree} {len(found[1])} terms (statsmodels)", ours, theirs


def refit(draws=5, trees=50):
    """One bootstrap refit of the forests of the Jobs First study, with the same trees in grf."""
    study = registry().build("data", "jobs_first_synthetic")
    cells = [("random_forest", name) for name in study.sets]
    cells += [("modified_outcome", "all"), ("causal_forest", "all")]

    def refit_all():
        for estimator, covariates in cells:
            draw = Draw(study, study.sample.with_covariates(study.covariate_set(covariates)))
            list(Bootstrap(Fit(catebench.estimator(estimator), draw), draws, refit_trees=trees))

    ours, sample = seconds(refit_all) / draws, study.sample
    drawn = sample.reweighted(bootstrap_counts(sample.cluster, sample.treatment, generator(0)))
    x = pd.DataFrame(drawn.schema.codes(drawn.x), columns=drawn.schema.names).fillna(-1)
    case = x.assign(d=drawn.treatment, y=drawn.outcome, id=drawn.cluster)
    yield "a Jobs First refit (grf)", ours, in_r("refit", case, TREES=str(trees))


def sweep(replications=10):
    """The same Monte Carlo with 2,000 trees: `compare`, against a plain loop over econml."""
    ours = seconds(
        lambda: catebench.compare(
            None, ["causal_forest"], design="nie_wager_a", replications=replications
        )
    )
    draws = [cases.synthetic("nie_wager_a", 1000, seed) for seed in range(replications)]
    yield (
        "Monte Carlo sweep (econml)",
        ours,
        sum(peers.econml(draw)["seconds"][0] for draw in draws),
    )


def main():
    if not peers.RSCRIPT:
        print(peers.NO_R)
    warm_up()
    parts = {part.__name__: part for part in (forests, tree, matching, stepwise, refit, sweep)}
    print(f"{'':52}{'ours':>8}{'peer':>8}{'ratio':>8}")
    with threads(1):
        for name in sys.argv[1:] or parts:
            for words, ours, theirs in parts[name]():
                print(f"{words:52}{ours:8.3f}{theirs:8.2f}{theirs / ours:8.1f}", flush=True)


if __name__ == "__main__":
    main()
