"""A synthetic trial with the moments of Strittmatter (2019), Tables 2, B.1 and B.2."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import gammaincinv, ndtr, ndtri

from catebench import Study
from catebench.core.randomness import generator
from catebench.core.setting_checks import require_count, require_number
from catebench_plugins.datasets.jobs_first import QUARTERS, person_quarters, poverty_line, study

# For pre-quarters 1 to 7: the mean amount, and the share with any.
_HISTORY = {
    "earn": ([660, 702, 737, 770, 762, 770, 728], 0.345, 1.0),
    "afdc": ([860, 845, 832, 853, 868, 889, 892], 0.555, 7.5),
    "food": ([405, 388, 364, 341, 318, 305, 300], 0.605, 4.0),
}  # and the shape of the gamma distribution of the positive amounts
_CHOICES = [
    {"black": 0.37, "white": 0.355, "hispanic": 0.215, "other_ethnicity": 0.06},
    {
        "never_married": 0.625,
        "married": 0.195,
        "separated": 0.055,
        "divorced": 0.115,
        "widowed": 0.01,
    },
    {"new_haven": 0.755, "manchester": 0.245},
    {
        "public_housing": 0.105,
        "subsidised": 0.225,
        "temporary_housing": 0.01,
        "other_housing": 0.66,
    },
    {
        **{"esl": 0.01, "abe": 0.01, "ged": 0.025, "vocational": 0.025, "post_secondary": 0.045},
        **{
            "job_search": 0.01,
            "work_experience": 0.05,
            "high_school": 0.02,
            "job_readiness": 0.005,
        },
        "no_programme": 0.8,
    },
]
_MISSING = {"never_married": 0.05, "moves": 0.045, "any_programme": 0.055, "never_worked": 0.03}
_MISSING |= {"employed": 0.045, "quarters_on_afdc": 0.05, "afdc_as_child": 0.065}
# Earnings in an ordinary quarter under AFDC, in dollars, by the rank of the wish to work.
_UNDER_AFDC = {0.565: 0, 0.66: 650, 0.74: 1500, 0.8: 2550, 0.89: 3100, 0.96: 4000, 1: 5400}
# Jobs First draws this share into work, and pushes the low earners up the same ladder.
_ENTRY = 0.085
# Earnings under Jobs First by that rung's earnings, both as multiples of the poverty line.
_RESPONSE = {0: 0, 0.15: 0.45, 0.3: 0.56, 0.55: 0.58, 0.8: 0.54, 1.3: 0.98, 1.7: 1.35, 2.1: 2.1}
_WISHES = np.linspace(-5, 11, 1601)
_LASTING = 0.5  # the share of the unexplained wish to work that a person keeps over the quarters
# A well-paid job is rare, brief and hard to foresee, and the reform does not touch it.
_WELL_PAID, _WELL_PAID_LASTING = 0.026, 0.25


def jobs_first_synthetic(people: int = 4802, effect: float = 1.0, seed: int = 0) -> Study:
    """Synthetic: a trial shaped like Jobs First, with effects from the labour supply model.

    `effect` scales the response, from 0 (a placebo) to 1. The column `tau` is the true CATE.
    """
    require_count("data.people", people, 50, 500_000)
    require_number("data.effect", effect, 0, 1)
    rng = generator(seed, "jobs_first")
    panel = person_quarters(_people(rng, people))
    line = poverty_line(panel["children"].fillna(1), panel["quarter"].to_numpy())

    def unexplained(kept: float) -> np.ndarray:
        lasting, passing = rng.standard_normal(people), rng.standard_normal(len(panel))
        return kept**0.5 * lasting[panel["person"]] + (1 - kept) ** 0.5 * passing

    index = _index(panel)
    ranks = ndtr(_WISHES - np.quantile(index, np.arange(0.5, 500) / 500)[:, None]).mean(axis=0)
    rank = np.interp(index + unexplained(_LASTING), _WISHES, ranks)
    ordinary = _under_afdc(rank) + panel["jobs_first"] * effect * _response(rank, line)
    chance = ndtr(ndtri(_WELL_PAID) + 0.07 * (index - index.mean()))
    well_paid = line * (max(_RESPONSE) + rng.exponential(0.62, len(panel)))
    earnings = np.where(ndtr(unexplained(_WELL_PAID_LASTING)) < chance, well_paid, ordinary)
    cate = effect * (1 - chance) * _mean_response(index, line, ranks)
    panel = panel.assign(earnings=earnings.round(), tau=cate)
    trial = study(panel, "Synthetic trial shaped like Jobs First", truth="tau", synthetic=True)
    spelt_out = {name: name.replace("_", " ") for name in trial.covariate_set("all")}
    return replace(trial, labels=spelt_out | trial.labels)


def _amounts(latent: np.ndarray, share: float, mean: float, shape: float) -> np.ndarray:
    """Zero for most, and gamma distributed with the given overall mean for the top `share`."""
    rank = np.clip((ndtr(latent) - 1 + share) / share, 0, 1 - 1e-7)
    return gammaincinv(shape, rank) * mean / share / shape


def _under_afdc(rank: np.ndarray) -> np.ndarray:
    return np.interp(rank, list(_UNDER_AFDC), list(_UNDER_AFDC.values()))


def _response(rank: np.ndarray, line: np.ndarray | float) -> np.ndarray:
    """Entry into work; gains well below the line; reductions around it; none far above."""
    rung = _under_afdc(rank + np.interp(rank, [0.6, 0.8], [_ENTRY, 0])) / line
    after = np.interp(rung, list(_RESPONSE), list(_RESPONSE.values()))
    return line * np.where(rung < max(_RESPONSE), after, rung) - _under_afdc(rank)


def _mean_response(index: np.ndarray, line: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """The response, integrated over what the covariates leave open. `ranks` are of `_WISHES`."""
    nodes, means = np.linspace(index.min(), index.max(), 200), np.empty(len(index))
    density, middles = np.diff(ndtr(_WISHES - nodes[:, None])), (ranks[1:] + ranks[:-1]) / 2
    for value in np.unique(line):
        rows = line == value
        means[rows] = np.interp(index[rows], nodes, density @ _response(middles, value))
    return means


def _index(panel: pd.DataFrame) -> np.ndarray:
    """What the covariates say of the wish to work, in standard deviations of the rest.

    Steady workers have older children and a record of work. So, as in the paper, the
    baseline covariates say little, and the decent ones say most of what can be known.
    """
    is_steady = (panel["youngest"] >= 4) & (panel["any_earn"] > 0)
    recent = np.sqrt(panel[["earn_pre1", "earn_pre2"]]).mean(axis=1)
    rest = recent / 200 + 0.1 * panel["education"].fillna(2) + 0.04 * panel["quarter"]
    return np.asarray(2.5 * is_steady + rest)


def _people(rng: np.random.Generator, count: int) -> pd.DataFrame:
    def latent(factor: np.ndarray, loading: float) -> np.ndarray:
        return loading * factor + np.sqrt(1 - loading**2) * rng.standard_normal(count)

    def hide(values: np.ndarray, share: float) -> np.ndarray:
        return np.where(rng.random(count) < share, np.nan, values)

    work = rng.standard_normal(count)
    need = latent(work, -0.4)
    columns = {
        "person": np.arange(count),
        "jobs_first": rng.permutation(count) % 2,
        "age_group": rng.choice(np.arange(1, 6), count, p=[0.09, 0.205, 0.415, 0.24, 0.05]),
        "education": hide(1 + np.searchsorted(ndtri([0.34, 0.935]), latent(work, 0.3)), 0.06),
        "children": hide(rng.choice(6, count, p=[0.09, 0.47, 0.28, 0.11, 0.035, 0.015]), 0.033),
        "youngest": hide(np.minimum(rng.exponential(5.3, count), 18) // 1, 0.1),
    }
    for stem, (means, share, shape) in _HISTORY.items():
        factor, loading = (work, 0.88) if stem == "earn" else (need, 0.96)
        for quarter, mean in zip(QUARTERS, means, strict=True):
            amounts = _amounts(latent(factor, loading), share, mean, shape)
            columns[f"{stem}_pre{quarter}"] = amounts.round()
    for choice in _CHOICES:
        chosen = rng.choice(len(choice), count, p=list(choice.values()))
        columns |= {name: 1.0 * (chosen == index) for index, name in enumerate(choice)}
    columns |= {
        "any_programme": 1 - columns.pop("no_programme"),
        "moves": rng.negative_binomial(1.5, 0.617, count),
        "never_worked": latent(work, -0.6) > ndtri(0.885),
        "employed": latent(work, 0.6) > ndtri(0.78),
        "quarters_on_afdc": np.clip(np.round(4.2 + 2.7 * latent(need, 0.8)), 0, 7),
        "afdc_as_child": rng.random(count) < 0.235,
    }
    for name, share in _MISSING.items():
        columns[name] = hide(columns[name], share)
        columns[f"{name}_missing"] = 1.0 * np.isnan(columns[name])
    return pd.DataFrame(columns)
