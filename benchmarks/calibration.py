"""Do intervals cover, and do tests hold their size? All data here are synthetic.

Usage: python benchmarks/calibration.py STUDY [--replications N] [--workers N]
"""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import stats
from scipy.special import expit

import cases
import catebench
from catebench.contracts.design import Draw
from catebench.core.parallel import threads
from catebench.core.randomness import generator
from catebench.core.registry import registry
from catebench.evaluation.losses import sample_measures
from catebench.fitting.bootstrap import Bootstrap
from catebench.fitting.fit import Fit
from catebench.fitting.forest_learner import ForestLearner
from catebench.inference.estimate import pairwise_tests
from catebench.inference.matched import matched_estimate


def held_out(frame, estimator, seed, bootstrap=0, trees=100, refit_trees=None, refit=True, **roles):
    study = catebench.Study(frame, "y", "d", "all", truth="tau", **roles)
    sample = study.sample.refitted(seed=seed, learner=ForestLearner(trees))
    fit = Fit(catebench.estimator(estimator).clone(n_trees=trees), Draw(study, sample), False)
    return fit.held_out(Bootstrap(fit, bootstrap, refit, refit_trees))


def analysis(name, result, **settings):
    return registry().build("analysis", name, **settings).run(result)


def small_panel(seed, **settings):
    return cases.synthetic("panel", 1200, seed, periods=3, **settings)


def inference(seed):
    """Clustered trials of 400 people: 95% intervals, and the KS test at 5%."""
    roles = {"cluster": "id", "propensity": 0.5}
    shifted = small_panel(seed, strength=0.0)
    untreated = shifted["y"] - shifted["d"] * shifted["tau"]
    doubled = shifted.assign(y=untreated + shifted["d"] * (untreated - 0.4))
    null = held_out(shifted, "constant", seed, 39, 30, **roles)
    ate = sample_measures(null.sample)
    quantiles = analysis("quantile_effects", null, level=0.95).tables["quantile_effects"]
    quantiles = quantiles.set_index("percentile").loc[[10, 24, 50, 76, 90]]
    covered = (quantiles["lower"] <= 0.5) & (quantiles["upper"] >= 0.5)
    results = {"ATE covered": ate["ate_lower"] < 0.5 < ate["ate_upper"]}
    results |= {f"quantile effect {p} covered": value for p, value in covered.items()}
    for name in ("constant", "causal_forest"):
        for words, frame in [("a constant effect", shifted), ("a doubled spread", doubled)]:
            p = analysis("ks", held_out(frame, name, seed, 39, 30, **roles)).metrics["ks_max_p"]
            results[f"KS rejects {words}, {name}"] = p <= 0.05
    fixed = held_out(shifted, "constant", seed, 199, 30, refit=False, **roles)
    results["KS rejects a constant effect, refit=false"] = (
        analysis("ks", fixed).metrics["ks_max_p"] <= 0.05
    )
    return results


def confounded_by_outcome(frame):
    """Make the effect's covariate drive the outcome too, so that the percentile curve slopes."""
    return frame.assign(y=frame["y"] + frame["x1"])


def bands(seed):
    """95% bands of random_forest on those trials, refitting all or a quarter of the trees."""
    frame, results = confounded_by_outcome(small_panel(seed)), {}
    population = confounded_by_outcome(cases.synthetic("panel", 90_000, 10**6, periods=3))
    controls = population[population["d"] == 0]
    for trees in [25] + [100] * (seed < 40):
        result = held_out(
            frame, "random_forest", seed, 39, 100, trees, cluster="id", propensity=0.5
        )
        curve = analysis("percentiles", result, bins=5, level=0.95).tables["percentiles"]
        ordered = analysis("sorted_effects", result, level=0.95).tables["sorted_effects"]
        ordered = ordered[ordered["percentile"].between(6, 94)]  # Some samples withhold the ends.
        if seed < 40:
            results[f"percentile band width, {trees} trees"] = (
                curve["upper"] - curve["lower"]
            ).mean()
            results[f"sorted band width, {trees} trees"] = (
                ordered["upper"] - ordered["lower"]
            ).mean()
        if trees == 25:
            truth = controls.groupby(pd.qcut(controls["y"], 5))["tau"].mean().to_numpy()
            quantiles = population["tau"].quantile(ordered["percentile"] / 100).to_numpy()
            results["percentile band"] = curve["estimate"], curve["lower"], curve["upper"], truth
            results["corrected band"] = (
                *(curve[f"corrected{end}"] for end in ("", "_lower", "_upper")),
                truth,
            )
            results["sorted band (uniform)"] = (
                ordered["estimate"],
                ordered["lower"],
                ordered["upper"],
                quantiles,
            )
    return results


def placebo_sample(seed):
    study = registry().build("data", "jobs_first_synthetic", people=400, effect=0.0, seed=seed)
    # Chance unbalances one of these trials in 250 so much that it would be stopped.
    study = replace(study, covariates=study.sets["decent"], sets={}, skip_checks=["balance"])
    return study.sample.refitted(seed=seed, learner=ForestLearner(50))


def slope(sample, effects):
    """The controls' mean effect in the top fifth of outcomes, less that at zero."""
    control = sample.treatment == 0
    top = control & (sample.outcome > np.quantile(sample.outcome[control], 0.8))
    return effects[top].mean() - effects[control & (sample.outcome == 0)].mean()


def placebo(seed):
    """The slope of the percentile curve, in dollars, in panels of 400 people without an effect."""
    sample, results = placebo_sample(seed), {}
    names = [
        "local_constant",
        "tree",
        "causal_tree",
        "random_forest",
        "modified_outcome",
        "causal_forest",
    ]
    slow = ["lightgbm_dml", "x_learner", "dr_learner", "econml_forest", "stacked"]
    for name in names + slow * (seed < 30):
        model = catebench.estimator(name).clone(n_trees=50, seed=seed).fit(sample)
        fold = sample.folds() if model.held_out_folds else None
        curve = catebench.HeldOut(None, sample, model.predict_held_out(), fold=fold).ranking
        results[f"{name}, held out"] = slope(sample, curve)
        results[f"{name}, in sample"] = slope(sample, model.predict(sample.x))
    return results


def leak(seed):
    """That slope with shared nuisances, less that with nuisances refitted without each fold."""
    sample, results = placebo_sample(seed), {}
    fold = sample.folds()
    shared = [sample.subset(fold != held) for held in range(5)]
    variants = [shared, [part.refitted() for part in shared]]
    for name in ("random_forest", "causal_forest"):
        effects = np.empty((2, len(sample)))
        for variant, held in np.ndindex(2, 5):
            model = catebench.estimator(name, n_trees=30).fit(variants[variant][held])
            effects[variant, fold == held] = model.predict(sample.x[fold == held])
        results[name] = slope(sample, effects[0]) - slope(sample, effects[1])
    return results


def leaves(seed):
    """The causal tree's honest 90% leaf intervals, and its tests between leaves at 5%."""
    results = {}
    designs = [f"athey_imbens_{number}" for number in (1, 2, 3)] + ["wager_athey", "nie_wager_c"]
    for design in designs:
        is_trial = design.startswith("athey")
        frame = cases.synthetic(design, 1000 if is_trial else 2000, seed)
        options = (
            {"propensity": 0.5}
            if is_trial
            else {"nuisance": catebench.nuisance_learner("logit", n_trees=100)}
        )
        model = catebench.estimator("causal_tree", seed=seed).fit(
            cases.sample_of(frame, seed=seed, **options)
        )
        tree, population = model.trees_[0], cases.synthetic(design, 20_000, 10**6)
        truth = population["tau"].groupby(model.leaves(population)).mean()
        known = {
            leaf: tree.estimates[leaf] for leaf in truth.index if not tree.estimates[leaf].reason
        }
        results[f"{design}: leaves covered"] = np.mean(
            [abs(e.value - truth[k]) < e.margin(0.9) for k, e in known.items()]
        )
        if design == "nie_wager_c":
            results["confounded, constant effect: some test rejects"] = (
                pairwise_tests(known)["p_holm"] < 0.05
            ).any()
            halves = {
                side: matched_estimate(model.sample_, (frame["x1"] > 0).to_numpy() == side)
                for side in (True, False)
            }
            results["confounded, constant effect: strata differ"] = (
                pairwise_tests(halves).at[0, "p"] < 0.05
            )
    return results


def matching(seed):
    """95% intervals of matching with weights and with clusters, under confounding."""
    rng, frame = generator(seed, "matching"), cases.synthetic("panel", 2400, seed, periods=4)
    untreated = frame["y"] - frame["d"] * frame["tau"]
    frame["d"] = 1 * (rng.random(600)[frame["id"]] < expit(0.7 * frame["x2"] - 0.5))
    frame["y"] = untreated + frame["d"] * frame["tau"]
    weight = rng.lognormal(0, 0.6, 600)[frame["id"]]
    results, learner = {}, catebench.nuisance_learner("logit", second_order=1e9, n_trees=100)
    for name, rows, roles in [
        ("weights", frame.groupby("id").sample(random_state=seed).index, {"weight": "w"}),
        ("clusters", frame.index, {"cluster": "id"}),
        ("both", frame.index, {"cluster": "id", "weight": "w"}),
    ]:
        data = frame.assign(w=weight).loc[rows]
        sample = catebench.Sample.from_frame(data, "y", "d", "x*", nuisance=learner, **roles)
        for estimand in ("ate", "att"):
            for words, adjust in [("plain", False), ("adjusted", True)]:
                found = matched_estimate(sample, estimand=estimand, adjust=adjust)
                results[f"{estimand}, {name}, {words}"] = abs(found.value - 0.5) < found.margin()
    return results


def first_split(seed):
    """The causal tree on college_synthetic with 20,000 rows."""
    sample = registry().build("data", "college_synthetic", n=20_000, seed=seed).sample
    model = catebench.estimator("causal_tree", seed=seed).fit(
        sample.refitted(learner=ForestLearner(100))
    )
    return {
        "planted first split found": list(model.nodes()["rule"][1:2])
        == ["mother_education <= 11.5"]
    }


def summarise(rows):
    table = pd.DataFrame(rows)
    for name in table:
        if not isinstance(table[name][0], tuple):
            values = table[name].dropna().astype(float)
            print(f"{name:58}{values.mean():10.4g}  (se {stats.sem(values):.2g}, n {len(values)})")
            continue
        estimate, lower, upper, truth = np.array(table[name].tolist(), float).transpose(1, 0, 2)
        for words, target in [
            ("the estimator's mean", estimate.mean(axis=0)),
            ("the truth", truth),
        ]:
            covered = (lower <= target) & (target <= upper)
            share = covered.all(axis=1).mean() if "uniform" in name else covered.mean()
            print(f"{f'{name} covers {words}':58}{share:10.4g}")


STUDIES = [
    inference,
    bands,
    placebo,
    leak,
    leaves,
    matching,
    first_split,
]


def main():
    studies = {study.__name__: study for study in STUDIES}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--replications", type=int, default=200)
    parser.add_argument("--workers", type=int, default=-1)
    options = parser.parse_args()
    study = studies[options.study]

    def replicate(seed):
        with threads(1):
            return study(seed)

    print(study.__doc__)
    summarise(Parallel(options.workers)(map(delayed(replicate), range(options.replications))))


if __name__ == "__main__":
    main()
