"""A synthetic trial with the moments of Strittmatter (2019), Tables 2, B.1 and B.2."""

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
_WITHOUT_EARNINGS = 0.55
_ENTRY = 0.06  # the share that the programme draws into work
# Earnings under Jobs First by earnings under AFDC, both as multiples of the poverty line.
_EARNINGS = {0: 0.35, 0.3: 0.58, 0.65: 0.65, 0.9: 0.7, 1.03: 0.98, 1.1: 1.01, 1.6: 1.1, 2.1: 2.1}
_EXPLAINED = 0.55  # of the variance of the latent wish to work, by the covariates


def jobs_first_synthetic(people: int = 4802, effect: float = 1.0, seed: int = 0) -> Study:
    """Synthetic: a trial shaped like Jobs First, with effects from the labour supply model.

    `effect` scales the response, from 0 (a placebo) to 1. The column `tau` is the true CATE.
    """
    require_count("data.people", people, 50, 500_000)
    require_number("data.effect", effect, 0, 1)
    rng = generator(seed, "jobs_first")
    panel = person_quarters(_people(rng, people))
    person = panel["person"].to_numpy()
    line = poverty_line(panel["children"].fillna(1), panel["quarter"].to_numpy())

    index, spread = _index(panel) * _EXPLAINED**0.5, (1 - _EXPLAINED) ** 0.5
    lasting, passing = rng.standard_normal(people)[person], rng.standard_normal(len(panel))
    wish = index + spread * (lasting + passing) / np.sqrt(2)
    earnings = _under_afdc(wish) + panel["jobs_first"] * effect * _response(wish, line)

    # The CATE integrates the response over what the covariates leave open.
    grid, cate = np.linspace(-1, 5, 1201), np.empty(len(panel))
    nodes = np.linspace(index.min(), index.max(), 200)
    density = np.diff(ndtr((np.append(grid, 5.005) - 0.0025 - nodes[:, None]) / spread))
    for value in np.unique(line):
        rows = line == value
        cate[rows] = np.interp(index[rows], nodes, (density * _response(grid, value)).sum(axis=1))
    panel = panel.assign(earnings=earnings.round(), tau=effect * cate)
    return study(panel, "Synthetic trial shaped like Jobs First", truth="tau", synthetic=True)


def _amounts(latent: np.ndarray, share: float, mean: float, shape: float) -> np.ndarray:
    """Zero for most, and gamma distributed with the given overall mean for the top `share`."""
    rank = np.clip((ndtr(latent) - 1 + share) / share, 0, 1 - 1e-7)
    return gammaincinv(shape, rank) * mean / share / shape


def _under_afdc(wish: np.ndarray) -> np.ndarray:
    return _amounts(wish, 1 - _WITHOUT_EARNINGS, 1125, 1.55)


def _response(wish: np.ndarray, line: np.ndarray | float) -> np.ndarray:
    """Entry into work; gains well below the line; reductions around it; none far above."""
    enters = (ndtr(wish) > _WITHOUT_EARNINGS - _ENTRY) & (ndtr(wish) <= _WITHOUT_EARNINGS)
    before = _under_afdc(wish) / line
    after = np.interp(before, list(_EARNINGS), list(_EARNINGS.values()))
    change = np.where((before > 0) & (before < max(_EARNINGS)), after - before, 0)
    return line * np.where(enters, _EARNINGS[0], change)


def _index(panel: pd.DataFrame) -> np.ndarray:
    """What the covariates say of the wish to work, as a standard normal score."""
    past = np.sqrt(panel.filter(like="earn_pre")).mean(axis=1)
    index = past / 20 + 0.25 * (panel["education"].fillna(2) - 2) + 0.08 * (panel["quarter"] - 4)
    index += 0.3 * panel["employed"].fillna(0) - 0.2 * panel["any_afdc"]
    index += 0.02 * panel["youngest"].fillna(4)
    return ndtri((index.rank().to_numpy() - 0.5) / len(index))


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
