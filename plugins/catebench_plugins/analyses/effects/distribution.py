"""The distribution of the estimated effects."""

from functools import partial

import numpy as np
import pandas as pd

from catebench import Analysis, Findings, HeldOut
from catebench.data.privacy import coarsened, safe_quantiles
from catebench.display.drawing import Figure, band
from catebench.stats.averages import critical_value, weighted_mean, weighted_variance
from catebench.stats.quantiles import weighted_ranks
from catebench_plugins.analyses.summaries import NO_RANKING, PERCENTILES, shown_effects


class EffectDistribution(Analysis):
    """The held-out effects in order of size, with the estimator's own errors."""

    question = "estimator"
    uses_instrument = True

    def run(self, held_out: HeldOut) -> Findings:
        effects, weight = held_out.effects, held_out.sample.weight
        findings = Findings(
            {
                "cate_mean": weighted_mean(effects, weight),
                "cate_spread": weighted_variance(effects, weight) ** 0.5,
                "share_positive": weighted_mean(effects > 0, weight),
            }
        )
        effects = shown_effects(held_out)
        cluster = held_out.sample.cluster
        quantiles = safe_quantiles(effects, weight, cluster, PERCENTILES / 100)
        table = pd.DataFrame({"percentile": PERCENTILES, "estimate": quantiles})
        if held_out.std is not None:
            ranks = 100 * weighted_ranks(effects, weight)
            nearby = [np.exp(-np.abs(ranks - p) + np.abs(ranks - p).min()) for p in PERCENTILES]
            std = coarsened(held_out.std, cluster)
            typical = np.array([weighted_mean(std, weight * near) for near in nearby])
            margin = critical_value(0.95) * typical
            table = table.assign(lower=quantiles - margin, upper=quantiles + margin)
        caption = (
            "Percentiles of the held-out effects. Their spread includes estimation noise, so it "
            "is no evidence of heterogeneity by itself. Dashed lines mark the quartiles."
        )
        words = "Typical 95% interval of a unit's effect"
        if held_out.std is not None and not held_out.std_includes_bias:
            words = "Sampling noise alone (1.96 standard errors)"
            caption += " The band leaves out bias, so it is no interval for the true effects."
        draw = partial(_draw, outcome=held_out.study.label, words=words)
        findings.add(
            "effects",
            table,
            caption,
            draw,
            title="The spread of the predicted effects",
            is_for_figure=True,
            instead=NO_RANKING * held_out.is_flat,
        )
        return findings


def _draw(figure: Figure, table: pd.DataFrame, outcome: str, words: str) -> None:
    axes = band(
        figure, table, "percentile", "Percentile of the effect", f"Effect on {outcome}", words
    )
    for quartile in (25, 50, 75):
        axes.axvline(quartile, color="0.6", linestyle="--", linewidth=0.7)
    axes.legend()
