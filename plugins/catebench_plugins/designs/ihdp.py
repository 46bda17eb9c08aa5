"""Response surface B of Hill (2011), on the IHDP covariates that econml ships."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from catebench import Design, Draw
from catebench.contracts.design import DesignInput
from catebench.core.randomness import generator
from catebench.core.setting_checks import require_number
from catebench.files.packaged import packaged_file
from catebench_plugins.designs.realisations import divided, last_clusters
from catebench_plugins.designs.synthetic import study_with_truth

_CONTINUOUS = ["bw", "b.head", "preterm", "birth.o", "nnhealth", "momage"]
_BINARY = "sex twin b.marr mom.lths mom.hs mom.scoll cig first booze drugs work.dur prenatal"
_SITES = "site1 site2 site3 site4 site5 site6 site7"


class Ihdp(Design):
    """Synthetic outcomes on the real covariates and treatment of 747 infants (IHDP, surface B).

    Each replication draws a new surface, new noise and new test rows, as in the published IHDP-100.
    """

    uses_data = False

    def __init__(self, noise: float = 1.0, test_share: float = 0.1) -> None:
        self.noise = noise
        self.test_share = test_share

    def check_settings(self) -> None:
        require_number("design.noise", self.noise, 0, 1e6)
        require_number("design.test_share", self.test_share, 0, 0.9)

    def prepare(self, setting: DesignInput) -> Callable[[int], Draw]:
        trial = pd.read_csv(packaged_file("econml", "data", "ihdp", "sim.csv"))
        # Hill makes the trial observational by removing the treated children of non-white mothers.
        trial = trial[(trial["treat"] == 0) | (trial["momwhite"] == 1)].reset_index(drop=True)
        x, treatment = trial[_CONTINUOUS + _BINARY.split() + _SITES.split()], trial["treat"]
        standard = x.astype(float)
        standard[_CONTINUOUS] = (x[_CONTINUOUS] - x[_CONTINUOUS].mean()) / x[_CONTINUOUS].std()
        standard["first"] += 1  # It is coded 1 and 2 in the published realisations.

        def draw(replication: int) -> Draw:
            rng = generator(setting.seed, "ihdp", replication)
            slopes = rng.choice([0, 0.1, 0.2, 0.3, 0.4], x.shape[1], p=[0.6, 0.1, 0.1, 0.1, 0.1])
            index = rng.choice(np.linspace(-1, 1, 9)) + standard @ slopes
            control = np.exp(index + 0.5 * slopes.sum())
            effect = index - control
            effect += 4 - effect[treatment == 1].mean()
            outcome = control + treatment * effect + rng.normal(0, self.noise, len(x))
            study = study_with_truth(standard.assign(d=treatment, y=outcome, tau=effect))
            return divided(study, last_clusters(study, self.test_share, rng), setting, replication)

        return draw
