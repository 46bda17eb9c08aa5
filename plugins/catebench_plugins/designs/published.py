"""Synthetic designs from the literature, all of the form Y = b(x) + (D - 1/2) tau(x) + noise."""

import numpy as np
import pandas as pd
from scipy.special import expit

from catebench.core.setting_checks import require_count, require_number
from catebench.data.validation import MAX_COLUMNS, check_size
from catebench_plugins.designs.synthetic import Synthetic

Surfaces = tuple[np.ndarray | float, np.ndarray, np.ndarray]  # e(x), b(x), tau(x)


class _Additive(Synthetic):
    uniform = False  # covariates on [0, 1], or else standard normal
    min_width = 5

    def __init__(
        self, n: int = 1000, width: int = 6, noise: float = 1.0, n_validation: int = 2000
    ) -> None:
        self.n = n
        self.width = width
        self.noise = noise
        self.n_validation = n_validation

    def check_settings(self) -> None:
        super().check_settings()
        require_count("design.width", self.width, self.min_width, MAX_COLUMNS)
        require_number("design.noise", self.noise, 0, 1e6)
        check_size(max(self.n, self.n_validation), self.width)

    def surfaces(self, x: np.ndarray) -> Surfaces:
        """`x` has a row per covariate."""
        raise NotImplementedError

    def simulate(self, rng: np.random.Generator, n: int) -> pd.DataFrame:
        x = (rng.random if self.uniform else rng.standard_normal)((self.width, n))
        propensity, baseline, effect = self.surfaces(x)
        treatment = (rng.random(n) < propensity).astype(int)
        outcome = baseline + (treatment - 0.5) * effect + self.noise * rng.standard_normal(n)
        covariates = {f"x{index + 1}": column for index, column in enumerate(x)}
        return pd.DataFrame({**covariates, "d": treatment, "y": outcome, "tau": effect})


def _positive(values: np.ndarray) -> np.ndarray:
    return np.maximum(values, 0)


class NieWagerA(_Additive):
    """Synthetic, Nie and Wager (2021), A: hard nuisances and an easy effect."""

    uniform = True

    def surfaces(self, x: np.ndarray) -> Surfaces:
        sine = np.sin(np.pi * x[0] * x[1])
        baseline = sine + 2 * (x[2] - 0.5) ** 2 + x[3] + 0.5 * x[4]
        return np.clip(sine, 0.1, 0.9), baseline, x[:2].mean(axis=0)


class NieWagerB(_Additive):
    """Synthetic, Nie and Wager (2021), B: a randomised trial."""

    known_propensity = 0.5

    def surfaces(self, x: np.ndarray) -> Surfaces:
        baseline = _positive(np.maximum(x[0] + x[1], x[2])) + _positive(x[3] + x[4])
        return 0.5, baseline, x[0] + np.logaddexp(0, x[1])


class NieWagerC(_Additive):
    """Synthetic, Nie and Wager (2021), C: strong confounding and a constant effect."""

    def surfaces(self, x: np.ndarray) -> Surfaces:
        baseline = 2 * np.logaddexp(0, x[0] + x[1] + x[2])
        return expit(-x[1] - x[2]), baseline, np.ones(x.shape[1])


class NieWagerD(_Additive):
    """Synthetic, Nie and Wager (2021), D: the two arms have unrelated outcomes."""

    def surfaces(self, x: np.ndarray) -> Surfaces:
        treated, control = _positive(x[0] + x[1] + x[2]), _positive(x[3] + x[4])
        return 1 / (1 + np.exp(-x[:2]).sum(axis=0)), (treated + control) / 2, treated - control


class WagerAthey(_Additive):
    """Synthetic, Wager and Athey (2018): confounding, and an effect with two smooth steps."""

    uniform = True
    min_width = 2

    def surfaces(self, x: np.ndarray) -> Surfaces:
        beta_density = 20 * x[0] * (1 - x[0]) ** 3
        first, second = 1 + expit(20 * (x[:2] - 1 / 3))
        return (1 + beta_density) / 4, 2 * x[0] - 1, first * second


class _AtheyImbens(_Additive):
    known_propensity = 0.5
    min_width = 2
    n_modifiers: int

    def __init__(self, n: int = 1000, noise: float = 0.1, n_validation: int = 2000) -> None:
        self.n = n
        self.noise = noise
        self.n_validation = n_validation

    def surfaces(self, x: np.ndarray) -> Surfaces:
        modifiers, others = x[: self.n_modifiers], x[self.n_modifiers : self.n_modifiers + 4]
        baseline = modifiers.sum(axis=0) / 2 + others.sum(axis=0)
        return 0.5, baseline, _positive(modifiers).sum(axis=0)


class AtheyImbens1(_AtheyImbens):
    """Synthetic, Athey and Imbens (2016), design 1: two covariates and a linear effect."""

    width = 2

    def surfaces(self, x: np.ndarray) -> Surfaces:
        return 0.5, x[0] / 2 + x[1], x[0] / 2


class AtheyImbens2(_AtheyImbens):
    """Synthetic, Athey and Imbens (2016), design 2: two of ten covariates modify the effect."""

    width, n_modifiers = 10, 2


class AtheyImbens3(_AtheyImbens):
    """Synthetic, Athey and Imbens (2016), design 3: four of twenty covariates modify the effect."""

    width, n_modifiers = 20, 4
