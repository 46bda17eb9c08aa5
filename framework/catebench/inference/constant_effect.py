"""The test that the effect is the same for everyone.

If it is, the effect covaries with no function of the covariates, under any weights that the
covariates decide. So several such functions are tried, with rows weighted by their precision.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from catebench.contracts.held_out import Split
from catebench.core.fingerprint import fingerprint
from catebench.core.randomness import derive_seed
from catebench.data.partitions import declared_strata
from catebench.data.sample import Sample
from catebench.fitting.variances import relative_variances
from catebench.inference.estimands import ESTIMANDS
from catebench.inference.estimate import pooled, thin_arm
from catebench.inference.groups import imbalance
from catebench.inference.scores import Score
from catebench.inference.targeting import Ranking
from catebench.inference.terms import leading_covariates
from catebench.stats.averages import combined_p
from catebench.stats.quantiles import weighted_ranks

# Each kind of evidence, and its weight in the combined test.
PREDICTIONS, TRENDS, BENDS, PAIRS, DECLARED = SOURCES = (
    "the estimator's predictions",
    "the trend or the levels of one covariate",
    "a bend along one covariate",
    "the product of two covariates",
    "declared strata and subgroups",
)
_WEIGHTS = dict(zip(SOURCES, (0.3, 0.5, 0.08, 0.12, 0.5), strict=True))
_PAIRED, _MAX_JOINT, _FEW_LEVELS = 10, 50, 20


def evidence(
    sample: Sample,
    splits: Iterable[Split],
    terms: dict[Any, dict[str, np.ndarray]],
    subgroups: Mapping[str, np.ndarray],
) -> pd.DataFrame:
    """A row for each source that applies, with its p-value, and last for all of them together."""
    score = precise_score(sample)
    tests: dict[str, dict[str, float]] = {source: {} for source in SOURCES}
    tests[PREDICTIONS][""] = _of_predictions(score, splits)
    for source, name, features in _features(sample, score, terms, subgroups):
        tests[source][name] = score.unrelated_p(features)
    for covariate in sample.schema.covariates:
        if len(covariate.levels or ()) > _FEW_LEVELS:
            level = sample.x[covariate.name].cat.codes.to_numpy() + 1
            tests[TRENDS][f"{covariate.name}, all levels"] = _of_many_levels(score, level)

    rows = []
    for source, found in tests.items():
        if len(p_values := pd.Series(found, dtype=float).dropna()):
            rows.append((source, len(p_values), p_values.idxmin(), combined_p(p_values)))
    table = pd.DataFrame(rows, columns=["evidence", "tests", "strongest", "p"])
    overall = combined_p(table["p"], table["evidence"].map(_WEIGHTS)) if rows else 1.0
    table.loc[len(table)] = ["all together", table["tests"].sum(), "", overall]
    return table


def precise_score(sample: Sample) -> Score:
    """The score with the least noise: rows count by their overlap over their outcome's variance."""

    def compute() -> dict[str, np.ndarray]:
        fitted = np.where(sample.treatment, sample.outcome_1, sample.outcome_0)
        schema, seed = sample.control_schema, derive_seed(sample.seed, "precision")
        columns = schema.codes(sample.controls), schema.levels
        variances = relative_variances(sample, sample.outcome - fitted, *columns, seed)
        return {"precision": 1 / (variances + 0.03)}

    precision = sample.cache.get(fingerprint(sample.key, "precision"), compute)["precision"]
    return ESTIMANDS["ato"].score(sample).reweighted(precision)


def _of_predictions(score: Score, splits: Iterable[Split]) -> float:
    rankings = [Ranking(split, score.population) for split in splits]
    return pooled([score.combination(one.qini / one.total) for one in rankings]).p_positive


def _of_many_levels(score: Score, level: np.ndarray) -> float:
    """Whether two clusters of one level agree on the effect more than two of different levels.

    This works where no level is large enough for a term of its own. It needs each cluster to lie
    within one level.
    """
    from scipy.special import chdtrc

    of_cluster = np.zeros(score.cluster.max() + 1, dtype=int)
    of_cluster[score.cluster] = level
    terms = np.bincount(score.cluster, score.weight * score.residual)
    sums, squares, fourth = (np.bincount(of_cluster, terms**power) for power in (1, 2, 4))
    variance = 2 * (squares**2 - fourth) * (np.bincount(of_cluster) > 1)
    if (of_cluster[score.cluster] != level).any() or not variance.sum() > 0:
        return np.nan
    # A sum of squares is skewed, like a chi-square with as many levels as have a say in it.
    df = variance.sum() ** 3 / np.sum(np.abs(variance) ** 1.5) ** 2
    z = np.sum(sums**2 - squares) / np.sqrt(variance.sum())
    return float(chdtrc(df, max(df + z * np.sqrt(2 * df), 0)))


def _features(
    sample: Sample,
    score: Score,
    terms: dict[Any, dict[str, np.ndarray]],
    subgroups: Mapping[str, np.ndarray],
) -> Iterator[tuple[str, str, Sequence[np.ndarray]]]:
    """The source, the name and the columns of each test."""
    paired, ranks = leading_covariates(sample, terms)[:_PAIRED], {}
    most = int(np.clip(sample.n_clusters // 10, 1, _MAX_JOINT))
    for covariate, own in terms.items():
        dummies = sorted((c for c in own.values() if c.dtype == bool), key=lambda c: -c.sum())
        if (values := own.get(name := str(covariate))) is not None:
            rank = weighted_ranks(values, sample.weight)
            rank -= np.average(rank, weights=score.population)
            yield TRENDS, name, [rank]
            if len(pd.unique(values)) > 2:
                yield BENDS, name, [_beyond(rank**2, rank, score.population)]
            if dummies:
                yield BENDS, f"{name} missing", dummies
            if covariate in paired:
                ranks[name] = rank
        elif dummies:
            yield TRENDS, name, dummies[:most]
    for first, second in combinations(ranks, 2):
        yield PAIRS, f"{first} x {second}", [ranks[first] * ranks[second]]

    # A subgroup that differs in size between the arms may itself be an effect of the treatment.
    declared = [
        (name, [np.flatnonzero(mask)])
        for name, mask in subgroups.items()
        if imbalance(sample, mask) > 0.01
    ]
    if sample.strata:
        named = {str(name) for name in sample.strata}
        declared += [
            (k, list(v.values())) for k, v in declared_strata(sample).items() if k in named
        ]
    for name, groups in declared:
        usable = [r for r in groups if not thin_arm(sample.treatment[r], sample.cluster[r])]
        if usable:
            yield (
                DECLARED,
                name,
                [np.bincount(r, minlength=len(sample)) for r in usable[:_MAX_JOINT]],
            )


def _beyond(values: np.ndarray, centred: np.ndarray, weight: np.ndarray) -> np.ndarray:
    return values - centred * ((weight * centred) @ values) / ((weight * centred) @ centred)
