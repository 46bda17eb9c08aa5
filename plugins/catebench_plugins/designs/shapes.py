"""The indices and effect shapes of the empirical design. Each is a function of the covariates."""

import numpy as np

from catebench import Sample
from catebench.stats.logit import fit_logit
from catebench.stats.quantiles import weighted_ranks
from catebench.stats.ridge import standardised
from catebench.trees.forest import Forest, ForestSettings
from catebench.trees.targets import Slope

SHAPES = ("sine", "zero", "constant", "linear", "step", "interaction", "learned")


def linear_index(sample: Sample, columns: np.ndarray, is_trial: bool) -> np.ndarray:
    """The slopes of the selection logit or, in a trial, of the untreated outcome."""
    weight = sample.weight
    if not is_trial:
        design = np.column_stack([np.ones(len(sample)), columns])
        return fit_logit(design, sample.treatment, weight, penalty=1.0).coefficients[1:]
    weight = weight * (1 - sample.treatment)
    centred = sample.outcome - np.average(sample.outcome, weights=weight)
    gram = (columns.T * weight) @ columns + 0.1 * weight.sum() * np.eye(columns.shape[1])
    return np.linalg.solve(gram, columns.T @ (weight * centred))


def effect_shape(shape: str, sample: Sample, is_trial: bool, seed: int) -> np.ndarray:
    """The effect of each untreated row, with variance 1 unless it is `zero` or `constant`."""
    untreated = sample.treatment == 0
    weight = sample.weight[untreated]
    if shape in ("zero", "constant"):
        return np.full(untreated.sum(), float(shape == "constant"))
    if shape == "learned":
        codes, target = sample.schema.codes(sample.x), Slope(*sample.residuals, sample.weight)
        settings = ForestSettings(500, min_leaf=20)
        forest = Forest(codes, sample.schema.levels, target, sample.cluster, settings, seed)
        return standardised(forest.predict(codes[untreated]), weight)

    columns = standardised(sample.schema.matrix(sample.x))
    slopes = linear_index(sample, columns, is_trial)
    columns = columns[untreated]
    index = columns @ slopes
    rank = weighted_ranks(index, weight)
    if shape == "interaction":
        first, second = np.resize(np.argsort(-np.abs(slopes)), 2)
        ranks = [weighted_ranks(columns[:, column], weight) - 0.5 for column in (first, second)]
        return standardised(ranks[0] * ranks[1], weight)
    shaped = {"linear": index, "step": 1.0 * (rank > 0.5), "sine": np.sin(1.25 * np.pi * rank)}
    return standardised(shaped[shape], weight)
