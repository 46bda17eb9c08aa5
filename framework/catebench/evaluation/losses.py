"""The numbers that every run reports, with a truth and without one."""

import numpy as np
import pandas as pd

from catebench.contracts.design import Draw
from catebench.core.cache import Arrays
from catebench.data.sample import Sample
from catebench.evaluation.average_effects import average_effects, sample_att
from catebench.inference.estimands import unsupported_shares
from catebench.inference.estimate import Estimate
from catebench.stats.averages import cluster_terms, critical_value, mean_with_error, weighted_mean
from catebench.stats.quantiles import quantile_groups, weighted_ranks

MIN_REPLICATIONS_FOR_NORMALITY = 8


def sample_measures(sample: Sample) -> dict[str, float]:
    """The doubly robust average effects, and the errors of the nuisances behind them."""
    d, y, w, e = sample.treatment, sample.outcome, sample.weight, sample.propensity
    measures: dict[str, float] = {"n_rows": len(sample), "n_clusters": sample.n_clusters}
    for name, estimate in average_effects(sample).items():
        measures |= estimate.metrics(name, "se", "lower", "upper", "df")
    own = (sample_att(sample) if sample.take_up is None else Estimate()).row()
    measures |= {f"satt_{end}": own[end] for end in ("lower", "upper") if np.isfinite(own[end])}
    measures |= unsupported_shares(sample)
    measures["n_clipped"] = int((sample.raw_propensity != e).sum())
    errors = {
        "propensity": (d - e, w),
        "outcome_0": (y - sample.outcome_0, w * (1 - d)),
        "outcome_1": (y - sample.outcome_1, w * d),
    }
    for name, (error, weight) in errors.items():
        measures[f"{name}_mse"] = weighted_mean(error**2, weight)
        measures[f"{name}_rmse"] = measures[f"{name}_mse"] ** 0.5
    return measures


def fit_measures(draw: Draw, arrays: Arrays) -> dict[str, float]:
    """One replication's losses. Each `_diff` is paired against a held-out constant effect."""
    sample, effects = draw.judged, arrays["effects"]
    measures = {"fit_seconds": float(arrays["seconds"])}
    y, d = sample.residuals
    constant = _constant(draw)
    losses = {"score_mse": (sample.dr_score, np.ones(len(d))), "r_loss": (y, d)}
    for name, (target, factor) in losses.items():
        loss = (target - factor * effects) ** 2
        measures[name] = weighted_mean(loss, sample.weight)
        difference = loss - (target - factor * constant) ** 2
        mean, error = mean_with_error(difference, sample.weight, sample.cluster)
        measures[f"{name}_diff"] = mean
        measures[f"{name}_diff_se"] = error * _widening(draw)
    if (truth := draw.truth) is not None:
        measures |= _against_truth(effects, arrays.get("std"), truth, sample.weight)
        difference = (effects - truth) ** 2 - (constant - truth) ** 2
        estimate = mean_with_error(difference, sample.weight, sample.cluster)
        measures["cate_mse_diff"], measures["cate_mse_diff_se"] = estimate
    return measures


def cluster_losses(draw: Draw, arrays: Arrays) -> np.ndarray:
    """A term per cluster, whose mean is the error against the truth or else against the score."""
    sample, truth = draw.judged, draw.truth
    target = sample.dr_score if truth is None else truth
    terms = cluster_terms((target - arrays["effects"]) ** 2, sample.weight, sample.cluster)
    return terms.mean() + (terms - terms.mean()) * (_widening(draw) if truth is None else 1)


def accuracy_table(effects: np.ndarray, truth: np.ndarray, weight: np.ndarray) -> pd.DataFrame:
    """Error over the replications (rows of `effects`) per unit, per group and for the ATE.

    The groups are the quartiles of the true effect.
    """
    errors = effects - truth
    group = quantile_groups(truth, weight, 4)
    shares = np.array([weight * (group == index) for index in np.unique(group)])
    levels = {
        "cate": (errors, weight),
        "group": (errors @ shares.T / shares.sum(axis=1), shares.sum(axis=1)),
        "average": (errors @ weight[:, None] / weight.sum(), np.ones(1)),
    }
    rows = [{"level": name, **_over_replications(*parts)} for name, parts in levels.items()]
    return pd.DataFrame(rows)


def _over_replications(errors: np.ndarray, weight: np.ndarray) -> dict[str, float]:
    measures = {
        "mse": weighted_mean((errors**2).mean(axis=0), weight),
        "abs_bias": weighted_mean(np.abs(errors.mean(axis=0)), weight),
        "sd": weighted_mean(errors.std(axis=0, ddof=1), weight),
    }
    varies = np.ptp(errors, axis=0) > 0
    if len(errors) >= MIN_REPLICATIONS_FOR_NORMALITY and varies.any():
        from scipy.stats import jarque_bera

        rejected = jarque_bera(errors[:, varies], axis=0).pvalue < 0.05
        measures["non_normal"] = weighted_mean(rejected, weight[varies])
    return measures


def _against_truth(
    effects: np.ndarray, std: np.ndarray | None, truth: np.ndarray, weight: np.ndarray
) -> dict[str, float]:
    measures = {
        "cate_mse": weighted_mean((effects - truth) ** 2, weight),
        "regret": weighted_mean(np.abs(truth) * ((effects > 0) != (truth > 0)), weight),
    }
    if np.ptp(truth) > 0:
        first, second = (weighted_ranks(values, weight) - 0.5 for values in (effects, truth))
        spread = weighted_mean(first**2, weight) * weighted_mean(second**2, weight)
        covariance = weighted_mean(first * second, weight)
        measures["rank_correlation"] = covariance / spread**0.5 if np.ptp(effects) > 0 else 0.0
    if std is not None:
        margin = critical_value(0.95) * std
        measures["coverage"] = weighted_mean(np.abs(effects - truth) <= margin, weight)
        measures["interval_width"] = weighted_mean(2 * margin, weight)
    return measures


def _widening(draw: Draw) -> float:
    """Where rows predict each other, a paired loss has up to twice the variance of its terms."""
    return 2**0.5 if draw.validation is None else 1


def _constant(draw: Draw) -> np.ndarray | float:
    sample = draw.sample
    if draw.validation is not None:
        return weighted_mean(sample.dr_score, sample.weight)
    fold, score = sample.folds(), sample.dr_score
    means = [weighted_mean(score[fold != k], sample.weight[fold != k]) for k in np.unique(fold)]
    return np.array(means)[fold]
