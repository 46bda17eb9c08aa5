"""What the synthetic designs share: a fixed validation sample, and fresh training samples."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from catebench import Design, Draw, Study
from catebench.contracts.design import DesignInput
from catebench.core.randomness import generator
from catebench.core.setting_checks import require_count
from catebench.data.validation import MAX_ROWS


class Synthetic(Design):
    uses_data = False
    n: int
    n_validation: int
    # The assignment probability of a trial, which estimators are told.
    known_propensity: float | None = None

    def simulate(self, rng: np.random.Generator, n: int) -> pd.DataFrame:
        """Covariates with the treatment `d`, the outcome `y`, the CATE `tau` and perhaps `id`."""
        raise NotImplementedError

    def check_settings(self) -> None:
        for key in ("n", "n_validation"):
            require_count(f"design.{key}", getattr(self, key), 30, MAX_ROWS)

    def prepare(self, setting: DesignInput) -> Callable[[int], Draw]:
        name = type(self).__name__
        rng = generator(setting.seed, name, "validation")
        judged = study_with_truth(self.simulate(rng, self.n_validation), self.known_propensity)
        validation = setting.adopt(judged.sample, "validation")

        def draw(replication: int) -> Draw:
            frame = self.simulate(generator(setting.seed, name, replication), self.n)
            study = study_with_truth(frame, self.known_propensity)
            sample = setting.adopt(study.sample, "training", replication)
            truths = judged.true_effects(validation), study.true_effects(sample)
            return Draw(judged, sample, validation, *truths)

        return draw


def study_with_truth(frame: pd.DataFrame, propensity: float | None = None) -> Study:
    """Every column but `d`, `y`, `tau` and the cluster `id` is a covariate."""
    return Study(
        frame,
        outcome="y",
        treatment="d",
        covariates="all",
        cluster="id" if "id" in frame else None,
        propensity=propensity,
        truth="tau",
        outcome_label="synthetic outcome",
        synthetic=True,
        skip_checks="all",
    )
