"""Quantile treatment effects (Strittmatter 2019, Figure D.4)."""

from functools import partial

import numpy as np
import pandas as pd

from catebench import Analysis, Findings, HeldOut, Sample
from catebench.core.setting_checks import require_level
from catebench.data.privacy import MIN_UNITS, safe_quantiles
from catebench.display.drawing import draw_band
from catebench.inference.bands import pointwise_band, sample_df
from catebench.stats.quantiles import Distribution
from catebench_plugins.analyses.summaries import BLANKS, EVEN_PERCENTILES, take


class QuantileEffects(Analysis):
    """The differences between the quantiles of the two potential outcomes, with bootstrap bands."""

    question = "distribution"
    depends_on = "study"
    uses_bootstrap = True

    def __init__(self, level: float = 0.99) -> None:
        self.level = level

    def check_settings(self) -> None:
        require_level("analysis.quantile_effects.level", self.level)

    def run(self, held_out: HeldOut) -> Findings:
        sample = held_out.sample
        parts, shares = (sample.outcome, sample.arm_weight, sample.cluster), EVEN_PERCENTILES / 100
        treated, control = (
            safe_quantiles(*take(parts, sample.treatment == arm), shares) for arm in (1, 0)
        )
        estimate = treated - control
        draws = np.array([_differences(draw.sample) for draw in held_out.bootstrap])
        lower, upper = pointwise_band(estimate, draws, self.level, sample_df(sample))
        table = {
            "percentile": EVEN_PERCENTILES,
            "estimate": estimate,
            "lower": lower,
            "upper": upper,
        }
        draw = partial(
            draw_band,
            x="percentile",
            xlabel="Percentile of the outcome",
            ylabel=f"Quantile effect on {held_out.study.label}",
            words=f"{self.level:.0%} interval for each quantile effect",
        )
        caption = (
            f"Quantile treatment effects, with pointwise {self.level:.0%} cluster bootstrap bands. "
            "They compare distributions, and are no one's individual effect. Neighbouring outcomes "
            f"are averaged in runs of {MIN_UNITS} units. {BLANKS}"
        )
        findings = Findings()
        findings.add(
            "quantile_effects",
            pd.DataFrame(table),
            caption,
            draw,
            title="Quantile effects",
            level=self.level,
            is_for_figure=True,
        )
        return findings


def _differences(sample: Sample) -> np.ndarray:
    weight = sample.arm_weight
    treated, control = (
        Distribution(sample.outcome[rows], weight[rows]).quantile(EVEN_PERCENTILES / 100)
        for rows in (sample.treatment == 1, sample.treatment == 0)
    )
    return treated - control
