"""Error by the number of trees, from one grown forest (Strittmatter 2019, Table C.1)."""

import numpy as np
import pandas as pd

from catebench import Analysis, Findings, HeldOut, Sample, Unsupported
from catebench.core.fingerprint import fingerprint
from catebench.fitting.forest_learner import ForestLearner
from catebench.stats.averages import weighted_mean

SIZES = (10, 50, 100, 500, 1000, 5000, 10_000)


class ForestSize(Analysis):
    """The held-out error of the nuisances' and the estimator's forests, by their size."""

    def run(self, held_out: HeldOut) -> Findings:
        assert held_out.model is not None
        if not hasattr(model := held_out.model(), "held_out_by_size"):
            raise Unsupported
        sample, sizes = model.sample_, _sizes(model.get_params()["n_trees"])
        errors = [(sample.dr_score - model.held_out_by_size(size)) ** 2 for size in sizes]
        mse = [weighted_mean(error, sample.weight) for error in errors]
        parts = [pd.DataFrame({"target": "doubly robust score", "n_trees": sizes, "mse": mse})]
        if isinstance(learner := sample.learner, ForestLearner):
            key = fingerprint("forest_size", sample.data_hash, sample.seed, learner)
            arrays = sample.cache.get(key, lambda: _nuisance_errors(sample, learner))
            for name, values in arrays.items():
                columns = {"target": name, "n_trees": _sizes(learner.n_trees), "mse": values}
                parts.append(pd.DataFrame(columns))
        table = pd.concat(parts, ignore_index=True)
        caption = "Out-of-bag mean squared error and its root, from a forest's first trees."
        findings = Findings()
        findings.add("forest_size", table.assign(rmse=np.sqrt(table["mse"])), caption)
        return findings


def _sizes(n_trees: int) -> list[int]:
    return [*(size for size in SIZES if size < n_trees), n_trees]


def _nuisance_errors(sample: Sample, learner: ForestLearner) -> dict[str, np.ndarray]:
    d, errors = sample.treatment, {}
    targets = {"treatment": (d, 1), "Y(0)": (sample.outcome, 1 - d), "Y(1)": (sample.outcome, d)}
    for name, (target, arm) in targets.items():
        weight = sample.weight * arm
        forest = learner.forest(sample, target, weight, sample.seed, keep=True)
        squares = [(target - forest.predict(n_trees=size)) ** 2 for size in _sizes(learner.n_trees)]
        errors[name] = np.array([weighted_mean(square, weight) for square in squares])
    return errors
