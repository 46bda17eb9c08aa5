"""A synthetic survey near Table 1 and Appendix Table A of Brand, Xu, Koch and Geraldo (2019)."""

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, gammaincinv, ndtr, ndtri

from catebench import Study
from catebench.core.randomness import generator
from catebench.core.setting_checks import require_count, require_number
from catebench_plugins.datasets.college import PROPENSITY_STRATA

# Name: the population's mean, standard deviation (None for a dummy), loadings on family advantage
# and on ambition, and the coefficient in the selection logit.
_COVARIATES = {
    "male": (0.504, None, 0, 0, -0.884),
    "south": (0.313, None, -0.05, 0, -0.287),
    "rural": (0.231, None, -0.15, 0, 0.236),
    "parents_income": (219, 128, 0.55, 0, 0.0005),
    "father_education": (12.27, 3.27, 0.72, 0, 0.027),
    "mother_education": (11.98, 2.42, 0.68, 0, -0.088),
    "father_white_collar": (0.27, None, 0.62, 0, 0.6),
    "two_parents": (0.758, None, 0.3, 0, 0.215),
    "siblings": (3.0, 2.2, -0.22, 0, -0.143),
    "ability": (0.112, 0.677, 0.45, 0.3, 1.378),
    "college_track": (0.356, None, 0.35, 0.4, 0.918),
    "rotter": (8.75, 2.27, -0.2, -0.2, -0.034),
    "delinquency": (0.786, None, 0, -0.1, -0.4),
    "expects_college": (0.468, None, 0.5, 0.75, 0.7),
    "aspires_college": (0.579, None, 0.45, 0.75, 2.4),
    "friends_aspire": (0.479, None, 0.4, 0.55, 0.286),
    "school_disadvantage": (18.6, 16.4, -0.4, 0, -0.006),
    "married_at_18": (0.021, None, -0.2, -0.2, -2.501),
    "parent_at_18": (0.016, None, -0.2, -0.2, -1.5),
    "imputed": (0.25, None, -0.1, 0, -0.04),
}
_LABELS = {
    "college": "a college degree",
    "parents_income": "parents' income",
    "father_education": "father's schooling",
    "mother_education": "mother's schooling",
    "rotter": "Rotter score",
}
_SKEWED = ("parents_income", "siblings", "school_disadvantage")
# The population's share, the sample's share, the mean advantage, and the logit's coefficient.
_RACES = {"black": (0.135, 0.28, -0.6, -0.3), "hispanic": (0.049, 0.14, -0.6, -0.725)}
_RACES["white"] = (0.816, 0.58, 0.135, 0.0)


def college_synthetic(n: int = 4548, confounding: float = 0.0, seed: int = 0) -> Study:
    """Synthetic: a weighted survey shaped like the NLSY79, with a known tree of effects.

    The tree splits first at 12 years of the mother's schooling. `confounding` is the effect on
    the outcome of a hidden trait that also keeps people from college.
    """
    require_count("data.n", n, 100, 5_000_000)
    require_number("data.confounding", confounding, 0, 0.3)
    rng = generator(seed, "college")
    population, sampled, advantage, selection = np.array(list(_RACES.values())).T
    race = rng.choice(3, n, p=sampled)
    weight = (population / sampled)[race] * rng.lognormal(0, 0.25, n)
    x = _covariates(rng, advantage[race] + 0.96 * rng.standard_normal(n))
    hidden = (rng.random(n) < 0.3) * (confounding > 0)

    mother, aspires = x["mother_education"], x["aspires_college"]
    index = sum(values[-1] * x[name] for name, values in _COVARIATES.items()) + selection[race]
    index += 0.014 * mother**2 - 0.195 * mother * aspires + 0.827 * x["male"] * aspires
    index += -0.353 * x["ability"] * x["college_track"] - 1.5 * hidden
    shift = brentq(lambda a: np.average(expit(index + a), weights=weight) - 0.26, -20, 20)
    college = rng.random(n) < expit(index + shift)

    effect = np.where(
        mother < 12,
        np.where(x["siblings"] >= 4, -0.34, -0.25),
        np.where(x["parents_income"] < 150, -0.14, -0.07),
    )
    with_college = 0.02 + 0.33 * expit(0.55 - 1.3 * x["ability"] - 0.3 * x["male"])
    mean = with_college - (1 - college) * effect + confounding * hidden
    frame = x.assign(race=np.array(list(_RACES))[race], weight=weight, college=1 * college)
    strata = {"parents_income": "terciles", "mother_education": [12, 13], "ability": "terciles"}
    kept = "race father_education mother_education parents_income two_parents siblings rural south"
    return Study(
        frame.assign(low_wage=rng.beta(1.1 * mean, 1.1 * (1 - mean)).round(3), tau=effect),
        outcome="low_wage",
        treatment="college",
        covariates="all",
        weight="weight",
        truth="tau",
        key_controls=[*kept.split(), "ability"],
        strata=PROPENSITY_STRATA | strata | {"race": "levels"},
        outcome_label="share of time in low-wage work",
        labels={name: name.replace("_", " ") for name in x} | _LABELS,
        better="lower",
        title="Synthetic survey shaped like the NLSY79",
        synthetic=True,
    )


def _covariates(rng: np.random.Generator, advantage: np.ndarray) -> pd.DataFrame:
    ambition, columns = rng.standard_normal(len(advantage)), {}
    for name, (mean, spread, on_advantage, on_ambition, _) in _COVARIATES.items():
        own = np.sqrt(1 - on_advantage**2 - on_ambition**2) * rng.standard_normal(len(advantage))
        latent = on_advantage * advantage + on_ambition * ambition + own
        if spread is None:
            columns[name] = 1.0 * (latent > ndtri(1 - mean))
        elif name in _SKEWED:
            shape = (mean / spread) ** 2
            columns[name] = np.round(gammaincinv(shape, ndtr(latent)) * mean / shape)
        else:
            columns[name] = np.round(mean + spread * latent, 2 if name == "ability" else 0)
    return pd.DataFrame(columns)
