"""Sorted effects (Strittmatter 2019, Figures 9 to 12)."""

from functools import partial

import numpy as np
import pandas as pd

from catebench import Analysis, Findings, HeldOut
from catebench.core.setting_checks import require_level
from catebench.data.privacy import safe_quantiles
from catebench.display.drawing import Figure, band
from catebench.inference.bands import sample_df, sorted_band
from catebench.stats.quantiles import Distribution
from catebench_plugins.analyses.summaries import EVEN_PERCENTILES

_SHARES = EVEN_PERCENTILES / 100


class SortedEffects(Analysis):
    """Quantiles of the held-out effects with bias-corrected uniform bands, also for subgroups.

    A subgroup is taken among the controls, so that its condition may name the untreated outcome.
    """

    uses_bootstrap = True

    def __init__(self, level: float = 0.99) -> None:
        self.level = level

    def check_settings(self) -> None:
        require_level("analysis.sorted_effects.level", self.level)

    def run(self, held_out: HeldOut) -> Findings:
        findings, cluster = Findings(), held_out.sample.cluster
        estimates = {
            name: safe_quantiles(held_out.effects[w > 0], w[w > 0], cluster[w > 0], _SHARES)
            for name, w in _weights(held_out).items()
        }
        estimates = {name: curve for name, curve in estimates.items() if np.isfinite(curve).any()}
        draws = [_curves(draw) for draw in held_out.bootstrap]
        centres, df = _curves(held_out.bootstrap_centre), sample_df(held_out.sample)
        for name, curve in estimates.items():
            shown = np.isfinite(curve)
            estimate = curve[shown]
            table = pd.DataFrame({"percentile": EVEN_PERCENTILES[shown], "estimate": estimate})
            drawn = np.array([curves[name] - centres[name] for curves in draws if name in curves])
            level = min(self.level, len(drawn) / (len(drawn) + 1))
            who = "everyone" if name is None else f"untreated units in the subgroup '{name}'"
            caption = f"Percentiles of the held-out effects of {who}, short of the extremes."
            if len(drawn) > 1:
                corrected, lower, upper = sorted_band(estimate, drawn[:, shown], level, df)
                table = table.assign(
                    estimate=corrected, lower=lower, upper=upper, uncorrected=estimate
                )
                caption += (
                    f" Bias-corrected, with a uniform {level:.0%} band from {len(drawn)} draws. "
                    "It shows sampling error, not smoothing bias: for an interval that covers a "
                    "true effect, see the group effects."
                )
            draw = partial(_draw, outcome=held_out.study.label, level=level, title=name or "")
            findings.add(f"sorted_effects {name or ''}".strip(), table, caption, draw)
        for name in held_out.study.subgroups.keys() - estimates.keys():
            table = pd.DataFrame(
                {"subgroup": [name], "note": "not estimable: too few untreated units"}
            )
            findings.add(f"sorted_effects {name}", table, "")
        return findings


def _weights(held_out: HeldOut) -> dict[str | None, np.ndarray]:
    """For everyone, and for each subgroup that has controls."""
    sample, study = held_out.sample, held_out.study
    controls = sample.arm_weight * (1 - sample.treatment)
    weights: dict[str | None, np.ndarray] = {None: sample.weight}
    weights |= {name: controls * study.subgroup(name, sample) for name in study.subgroups}
    return {name: weight for name, weight in weights.items() if weight.any()}


def _curves(held_out: HeldOut) -> dict[str | None, np.ndarray]:
    return {
        name: Distribution(held_out.effects[w > 0], w[w > 0]).quantile(_SHARES)
        for name, w in _weights(held_out).items()
    }


def _draw(figure: Figure, table: pd.DataFrame, outcome: str, level: float, title: str) -> None:
    labels = "Percentile of the effect", f"Effect on {outcome}", f"Uniform {level:.0%} band"
    axes = band(figure, table, "percentile", *labels)
    axes.set_title(title)
    axes.legend()
