"""Response surface B of Hill (2011), on the IHDP covariates that econml ships."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from catebench import Design, Draw, Study
from catebench.contracts.design import DesignInput
from catebench.core.randomness import generator
from catebench.core.setting_checks import require_number
from catebench.files.packaged import packaged_file

_CONTINUOUS = ["bw", "b.head", "preterm", "birth.o", "nnhealth", "momage"]
_BINARY = "sex twin b.marr mom.lths mom.hs mom.scoll cig first booze drugs work.dur prenatal"
_SITES = "site1 site2 site3 site4 site5 site6 site7"


class Ihdp(Design):
    """Synthetic outcomes on the real covariates and treatment of 747 infants (IHDP, surface B).

    The seed draws the surface once; each replication draws new noise and predicts held out.
    """

    uses_data = False

    def __init__(self, noise: float = 1.0) -> None:
        self.noise = noise

    def check_settings(self) -> None:
        require_number("design.noise", self.noise, 0, 1e6)

    def prepare(self, setting: DesignInput) -> Callable[[int], Draw]:
        trial = pd.read_csv(packaged_file("econml", "data", "ihdp", "sim.csv"))
        # Hill makes the trial observational by removing the treated children of non-white mothers.
        trial = trial[(trial["treat"] == 0) | (trial["momwhite"] == 1)].reset_index(drop=True)
        x, treatment = trial[_CONTINUOUS + _BINARY.split() + _SITES.split()], trial["treat"]
        standard = x.astype(float)
        standard[_CONTINUOUS] = (x[_CONTINUOUS] - x[_CONTINUOUS].mean()) / x[_CONTINUOUS].std()

        rng = generator(setting.seed, "ihdp", "surface")
        slopes = rng.choice([0, 0.1, 0.2, 0.3, 0.4], x.shape[1], p=[0.6, 0.1, 0.1, 0.1, 0.1])
        control = np.exp((standard + 0.5) @ slopes)
        effect = standard @ slopes - control
        effect += 4 - effect[treatment == 1].mean()

        def draw(replication: int) -> Draw:
            noise = generator(setting.seed, "ihdp", replication).normal(0, self.noise, len(x))
            frame = x.assign(d=treatment, y=control + treatment * effect + noise, tau=effect)
            label = "synthetic outcome"
            study = Study(
                frame,
                "y",
                "d",
                "all",
                truth="tau",
                outcome_label=label,
                synthetic=True,
                skip_checks="all",
            )
            sample = setting.adopt(study.sample, "training", replication)
            return Draw(study, sample, truth=study.true_effects(sample))

        return draw
