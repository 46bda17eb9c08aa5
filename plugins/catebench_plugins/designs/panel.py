"""A synthetic panel, for what goes wrong when rows of one person are taken as independent."""

import numpy as np
import pandas as pd

from catebench.core.setting_checks import require_count, require_number
from catebench_plugins.designs.synthetic import Synthetic


class Panel(Synthetic):
    """Synthetic: a trial that assigns people and follows each for several periods.

    `n` counts rows. Half of the noise lasts over a person's periods. The effect is `strength`
    times a smooth step in x1 plus a trend, around `average`.
    """

    known_propensity = 0.5

    def __init__(
        self,
        n: int = 3000,
        periods: int = 5,
        strength: float = 1.0,
        average: float = 0.5,
        n_validation: int = 2000,
    ) -> None:
        self.n = n
        self.periods = periods
        self.strength = strength
        self.average = average
        self.n_validation = n_validation

    def check_settings(self) -> None:
        super().check_settings()
        require_count("design.periods", self.periods, 1, 10_000)
        require_number("design.strength", self.strength, -1e6, 1e6)
        require_number("design.average", self.average, -1e6, 1e6)

    def simulate(self, rng: np.random.Generator, n: int) -> pd.DataFrame:
        person, period = np.divmod(np.arange(n), self.periods)
        people = person[-1] + 1
        x = rng.standard_normal((people, 6))[person]
        treatment = rng.integers(2, size=people)[person]
        time = (period + 0.5) / self.periods - 0.5
        effect = self.average + self.strength * (0.6 * np.tanh(2 * x[:, 0]) + 0.5 * time)
        noise = (rng.standard_normal(people)[person] + rng.standard_normal(n)) / np.sqrt(2)
        outcome = x[:, 1] + 0.5 * np.abs(x[:, 2]) + time + treatment * effect + noise
        frame = pd.DataFrame(x, columns=[f"x{index}" for index in range(1, 7)])
        return frame.assign(period=period + 1, id=person, d=treatment, y=outcome, tau=effect)
