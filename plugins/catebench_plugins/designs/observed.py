"""The data as they are."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from catebench import Design, Draw, InputError, Sample
from catebench.contracts.design import DesignInput
from catebench.core.setting_checks import require_switch
from catebench.data.validation import MIN_CLUSTERS, MIN_CLUSTERS_PER_ARM
from catebench.stats.averages import count_clusters
from catebench.stats.matching import common_support


class Observed(Design):
    """The real treatment and outcome, with every row predicted held out.

    `trim` keeps the common support: it drops the treated above the controls' highest propensity,
    and the controls below the treated's lowest.
    """

    default_replications = 1
    is_monte_carlo = False

    def __init__(self, trim: bool = False) -> None:
        self.trim = trim

    def check_settings(self) -> None:
        require_switch("design.trim", self.trim)

    def prepare(self, setting: DesignInput) -> Callable[[int], Draw]:
        study = setting.study
        assert study is not None

        def draw(replication: int) -> Draw:
            sample = setting.adopt(study.sample, "observed", replication)
            if self.trim:
                arms = {"treated": sample.treatment == 1, "control": sample.treatment == 0}
                trimmed = {
                    f"of the {name} arm outside the common support": int((arm & ~kept).sum())
                    for name, arm in arms.items()
                }
                sample = replace(sample.subset(kept), left_out={**sample.left_out, **trimmed})
            return Draw(study, sample, truth=study.true_effects(sample))

        if self.trim:
            kept = _common_support(setting.adopt(study.sample, "observed", 0))
        return draw


def _common_support(sample: Sample) -> np.ndarray:
    kept, treated = common_support(sample.raw_propensity, sample.treatment), sample.treatment == 1
    counts = [count_clusters(sample.cluster[kept & arm]) for arm in (treated, ~treated)]
    if min(counts) < MIN_CLUSTERS_PER_ARM or sum(counts) < MIN_CLUSTERS:
        raise InputError(
            "The covariates separate the arms, so trimming leaves too few rows. "
            "Remove those that determine the treatment."
        )
    return kept
