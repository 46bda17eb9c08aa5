"""Error by the number of trees (Strittmatter 2019, Table C.1)."""

from operator import attrgetter

import numpy as np
import pandas as pd

from catebench import Analysis, Findings, HeldOut, Sample
from catebench.stats.averages import weighted_mean

SIZES = (10, 50, 100, 500, 1000, 5000, 10_000)
_TARGETS = {
    "treatment": "the treatment",
    "Y(0)": "the untreated outcome",
    "Y(1)": "the treated outcome",
}


class ForestSize(Analysis):
    """The held-out error of the nuisances' and the estimator's forests, by their size."""

    question = "estimator"

    def run(self, held_out: HeldOut) -> Findings:
        assert held_out.model is not None
        model, findings = held_out.model(), Findings()
        sample, sizes = model.sample_, _sizes(model.count_trees())
        errors = [(sample.dr_score - model.held_out_by_size(size)) ** 2 for size in sizes]
        mse = [weighted_mean(error, sample.weight) for error in errors]
        own = pd.DataFrame({"target": "doubly robust score", "n_trees": sizes, "mse": mse})
        nuisances, others = _nuisance_errors(sample.whole)
        table = pd.concat([own, *nuisances], ignore_index=True)
        caption = (
            "The root of the held-out mean squared error. Each prediction's largest forest is the "
            "fit that this run used, and the others are the same fit with fewer trees."
        )
        if others:
            caption += (
                f" No forest predicts {' or '.join(_TARGETS[name] for name in others)} in this run."
            )
        table = table.assign(rmse=np.sqrt(table["mse"]))
        shown = table.pivot(index="target", columns="n_trees", values="rmse").loc[
            table["target"].unique()
        ]
        shown = shown.rename(index=_TARGETS, columns="{:,} trees".format).reset_index()
        findings.add(
            "forest_size",
            table,
            caption,
            title="Error by the number of trees",
            shown=shown.assign(is_share=False),
            headings={"target": "Prediction of"},
        )
        return findings


def _sizes(n_trees: int) -> list[int]:
    return [*(size for size in SIZES if size < n_trees), n_trees]


def _nuisance_errors(sample: Sample) -> tuple[list[pd.DataFrame], list[str]]:
    """The tables of the nuisances that move with the learner's `n_trees`, and the others' names."""
    d = sample.treatment
    targets = {
        "treatment": (attrgetter("propensity"), d, sample.weight),
        "Y(0)": (attrgetter("outcome_0"), sample.outcome, sample.weight * (1 - d)),
        "Y(1)": (attrgetter("outcome_1"), sample.outcome, sample.weight * d),
    }
    if not (n_trees := sample.learner.get_params().get("n_trees")):
        return [], list(targets)
    # A single tree tells the forests from the rest, also where no size lies below the run's.
    sizes = sorted({1, *_sizes(n_trees)})
    fits = [sample.refitted(learner=sample.learner.clone(n_trees=size)) for size in sizes[:-1]]
    tables, others = [], []
    for name, (nuisance, target, weight) in targets.items():
        if fits and np.array_equal(nuisance(fits[0]), nuisance(sample)):
            others.append(name)
            continue
        mse = [weighted_mean((target - nuisance(fit)) ** 2, weight) for fit in (*fits, sample)]
        table = pd.DataFrame({"target": name, "n_trees": sizes, "mse": mse})
        tables.append(table[table["n_trees"].isin(_sizes(n_trees))])
    return tables, others
