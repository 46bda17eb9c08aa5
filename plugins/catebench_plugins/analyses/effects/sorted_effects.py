"""Sorted effects (Strittmatter 2019, Figures 9 to 12)."""

from functools import partial

import numpy as np
import pandas as pd

from catebench import Analysis, Findings, HeldOut
from catebench.core.errors import require_choice
from catebench.core.setting_checks import require_level
from catebench.data.privacy import safe_quantiles
from catebench.display.drawing import GREY, Figure, band
from catebench.inference.bands import sample_df, sorted_band
from catebench.inference.estimands import leading_estimand
from catebench.stats.averages import weighted_mean
from catebench.stats.quantiles import Distribution
from catebench_plugins.analyses.summaries import EVEN_PERCENTILES, NO_RANKING, shown_effects

_SHARES = EVEN_PERCENTILES / 100
_SLOPE_PRIOR_SD = 0.5  # around 1, so that a slope that is mostly noise changes little
Curves = dict[str | None, np.ndarray]  # for everyone, and by subgroup
_CORRECTIONS = {
    "scores": "They are moved to the average effect, and stretched or flattened to fit the doubly "
    "robust scores.",
    "bootstrap": "They are corrected for the spread that noise adds, by the bootstrap.",
}


class SortedEffects(Analysis):
    """Quantiles of the held-out effects with corrected uniform bands, also for subgroups.

    A subgroup is taken among the controls, so that its condition may name the untreated outcome.
    The paper's `correction`, `bootstrap`, sees only the spread that noise adds. `scores` also sees
    the spread that smoothing takes away.
    """

    uses_bootstrap = True
    question = "distribution"

    def __init__(self, level: float = 0.99, correction: str = "scores") -> None:
        self.level = level
        self.correction = correction

    def check_settings(self) -> None:
        require_level("analysis.sorted_effects.level", self.level)
        require_choice("analysis.sorted_effects.correction", self.correction, _CORRECTIONS)

    def run(self, held_out: HeldOut) -> Findings:
        findings, cluster = Findings(), held_out.sample.cluster
        effects = shown_effects(held_out)
        estimates = {
            name: safe_quantiles(effects[w > 0], w[w > 0], cluster[w > 0], _SHARES)
            for name, w in _weights(held_out).items()
        }
        estimates = {name: curve for name, curve in estimates.items() if np.isfinite(curve).any()}
        corrected, draws = self._corrected(held_out, estimates)
        for name, curve in estimates.items():
            shown = np.isfinite(curve)
            table = pd.DataFrame({"percentile": EVEN_PERCENTILES, "estimate": curve})[shown]
            drawn = np.array([curves[name][shown] for curves in draws if name in curves])
            level = min(self.level, len(drawn) / (len(drawn) + 1))
            who = "everyone" if name is None else f"untreated units in the subgroup '{name}'"
            caption = f"Percentiles of the held-out effects of {who}, short of the extremes."
            if len(drawn) > 1:
                errors, df = drawn - drawn.mean(axis=0), sample_df(held_out.sample)
                centre, lower, upper = sorted_band(corrected[name][shown], errors, level, df)
                table = table.assign(
                    estimate=centre, lower=lower, upper=upper, uncorrected=curve[shown]
                )
                caption += (
                    f" {_CORRECTIONS[self.correction]} The uniform {level:.0%} band, from "
                    f"{len(drawn)} draws, covers the curve that this estimator gives on average. "
                    "The true effects vary more: for intervals that cover them, see the groups."
                )
            findings.add(
                f"sorted_effects {name or ''}".strip(),
                table.reset_index(drop=True),
                caption,
                partial(_draw, outcome=held_out.study.label, level=level, title=name or ""),
                title="Sorted effects" + f": {name}" * bool(name),
                is_for_figure=True,
                instead=NO_RANKING * held_out.is_flat,
            )
        for name in held_out.study.subgroups.keys() - estimates.keys():
            reason = "not estimable: too few untreated units"
            table = pd.DataFrame({"subgroup": [name], "note": reason})
            title, instead = f"Sorted effects: {name}", f"These are {reason}."
            findings.add(f"sorted_effects {name}", table, "", title=title, instead=instead)
        return findings

    def _corrected(self, held_out: HeldOut, estimates: Curves) -> tuple[Curves, list[Curves]]:
        """The curves with their correction, and the draws that give their band."""
        if self.correction == "scores":
            draws = [_calibrated(draw, _curves(draw)) for draw in held_out.bootstrap]
            return _calibrated(held_out, estimates), draws
        draws, corrected = [], dict(estimates)
        shapes: list[Curves] = []
        for draw in held_out.bootstrap:
            draws.append(_curves(draw))
            shapes.append(_curves(draw, centred=True))
        centres = [
            _curves(one, centred=True) for one in held_out.bootstrap_centres(len(draws) // 10)
        ]
        for name in estimates:
            if drawn := [shape[name] for shape in shapes if name in shape]:
                bias = np.mean(drawn, axis=0) - np.mean([one[name] for one in centres], axis=0)
                corrected[name] = estimates[name] - bias
        return corrected, draws


def _weights(held_out: HeldOut) -> Curves:
    """For everyone, and for each subgroup that has controls."""
    sample, study = held_out.sample, held_out.study
    controls = sample.arm_weight * (1 - sample.treatment)
    weights: Curves = {None: sample.weight}
    weights |= {name: controls * study.subgroup(name, sample) for name in study.subgroups}
    return {name: weight for name, weight in weights.items() if weight.any()}


def _curves(held_out: HeldOut, centred: bool = False) -> Curves:
    """The mean of the effects has no bias to correct, so a correction works on `centred` ones."""
    effects = held_out.effects - centred * weighted_mean(held_out.effects, held_out.sample.weight)
    return {
        name: Distribution(effects[w > 0], w[w > 0]).quantile(_SHARES)
        for name, w in _weights(held_out).items()
    }


def _calibrated(held_out: HeldOut, curves: Curves) -> Curves:
    """The curves through the line that best fits the scores to the predictions."""
    score = leading_estimand(held_out.sample).score(held_out.sample)
    spread = held_out.ranking - weighted_mean(held_out.ranking, score.population)
    slope = 0.0
    if np.ptp(spread) > 0:
        found = score.combination(spread / (score.population @ spread**2))
        slope = max(1 + (found.value - 1) / (1 + (found.se / _SLOPE_PRIOR_SD) ** 2), 0)
    mean, average = weighted_mean(held_out.effects, score.population), score.average().value
    return {name: average + slope * (curve - mean) for name, curve in curves.items()}


def _draw(figure: Figure, table: pd.DataFrame, outcome: str, level: float, title: str) -> None:
    words = f"{level:.0%} band for the estimator's whole curve"
    axes = band(
        figure, table, "percentile", "Percentile of the effect", f"Effect on {outcome}", words
    )
    if "uncorrected" in table:
        axes.plot(table["percentile"], table["uncorrected"], "--", color=GREY, label="Uncorrected")
    axes.set_title(title)
    axes.legend()
