"""Whether held-out predictions find real differences in effect. None of this needs a truth."""

from functools import partial

import numpy as np
import pandas as pd

from catebench import Analysis, Findings, HeldOut
from catebench.core.errors import require_range
from catebench.core.randomness import generator
from catebench.display.drawing import draw_band, draw_intervals
from catebench.inference.targeting import Targeting
from catebench.stats.averages import mean_with_error, regression, weighted_mean
from catebench.stats.quantiles import quantile_groups
from catebench_plugins.analyses.summaries import with_intervals

_SHARES = np.arange(1, 21) / 20
_WIDENED = " Intervals and p-values use 1.41 times `se`, because the rows predict each other."


class Heterogeneity(Analysis):
    """The calibration test, sorted group effects, TOC, AUTOC and Qini, and a linear projection."""

    def __init__(self, groups: int = 4, level: float = 0.95) -> None:
        self.groups = groups
        self.level = level

    def run(self, held_out: HeldOut) -> Findings:
        require_range("analysis.heterogeneity.groups", self.groups, 2, 20)
        findings = Findings()
        for part in (self._calibration, self._groups, self._targeting, self._projection):
            part(held_out, findings)
        for name in findings.captions.keys() - {"projection"} if held_out.is_cross_fitted else ():
            findings.captions[name] += _WIDENED
        return findings

    def _with_intervals(self, table: pd.DataFrame, held_out: HeldOut) -> pd.DataFrame:
        # A constant prediction sorts no one, so nothing is shared between the rows.
        inflation = held_out.error_inflation if np.ptp(held_out.ranking) else 1.0
        return with_intervals(table, self.level, held_out.sample.n_clusters, inflation)

    def _calibration(self, held_out: HeldOut, findings: Findings) -> None:
        sample, (y, d) = held_out.sample, held_out.sample.residuals
        mean = weighted_mean(held_out.ranking, sample.weight)
        spread = (held_out.ranking - mean) * (np.ptp(held_out.ranking) > 0)
        columns = pd.DataFrame({"mean prediction": d * mean, "differential prediction": d * spread})
        if not columns.any(axis=None):
            return
        table = regression(columns, y, sample.weight, sample.cluster)
        table = self._with_intervals(table, held_out)
        two_sided = table.pop("p")
        table["p_one_sided"] = np.where(table["estimate"] > 0, two_sided / 2, 1 - two_sided / 2)
        for row in table[table["term"] == "differential prediction"].itertuples():
            findings.metrics["calibration_slope"] = row.estimate
            findings.metrics["calibration_slope_se"] = row.se
            findings.metrics["calibration_p"] = row.p_one_sided
        caption = (
            "The calibration test. Coefficients of 1 mean that the predictions are right in level "
            "and in spread; a differential one above 0 is evidence of heterogeneity."
        )
        findings.add("calibration", table, caption)

    def _groups(self, held_out: HeldOut, findings: Findings) -> None:
        sample, score = held_out.sample, held_out.sample.dr_score
        group, rows = quantile_groups(held_out.ranking, sample.weight, self.groups), []
        for number, value in enumerate(np.unique(group), start=1):
            chosen = group == value
            weight = sample.weight[chosen]
            estimate, se = mean_with_error(score[chosen], weight, sample.cluster[chosen])
            predicted = weighted_mean(held_out.effects[chosen], weight)
            row = {"group": f"group {number}", "share": weight.sum() / len(sample)}
            rows.append(row | {"predicted": predicted, "estimate": estimate, "se": se})
        caption = (
            "The doubly robust effect in groups of rising held-out prediction, with "
            f"{self.level:.0%} intervals. Tied predictions share a group."
        )
        table = self._with_intervals(pd.DataFrame(rows), held_out)
        draw = partial(draw_intervals, names=["group"], xlabel=f"Effect on {held_out.study.label}")
        findings.add("group_effects", table, caption, draw)

    def _targeting(self, held_out: HeldOut, findings: Findings) -> None:
        sample = held_out.sample
        targeting = Targeting(held_out.ranking, sample.dr_score, sample.weight, _SHARES)
        estimate = targeting.estimate()
        se = targeting.errors(sample.cluster, generator(sample.seed, "halves"))
        for index, name in enumerate(("autoc", "qini")):
            findings.metrics |= {name: estimate[index], f"{name}_se": se[index]}
        table = pd.DataFrame({"share": _SHARES, "estimate": estimate[2:], "se": se[2:]})
        draw = partial(
            draw_band,
            x="share",
            xlabel="Share treated, highest predicted effect first",
            ylabel=f"Gain over the average effect on {held_out.study.label}",
            words=f"{self.level:.0%} interval",
        )
        caption = "The TOC curve: how far the top share's effect exceeds the average effect."
        table = self._with_intervals(table, held_out).drop(columns="p")
        findings.add("toc", table, caption, draw)

    def _projection(self, held_out: HeldOut, findings: Findings) -> None:
        sample = held_out.sample
        columns = sample.schema.numeric(sample.x)
        # Clustered errors are far too small once the terms approach the clusters in number.
        if columns.shape[1] > min(sample.n_clusters / 5, 500):
            return
        columns.insert(0, "(intercept)", 1.0, allow_duplicates=True)
        table = regression(columns, sample.dr_score, sample.weight, sample.cluster)
        caption = (
            "The best linear projection of the CATE on the covariates, from the doubly robust "
            "scores. A category's last level is its reference."
        )
        findings.add("projection", with_intervals(table, self.level, sample.n_clusters), caption)
