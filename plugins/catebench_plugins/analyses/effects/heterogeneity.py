"""Whether the effect differs between units, and for whom it is larger. This needs no truth."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from catebench import Analysis, Findings, HeldOut
from catebench.contracts.held_out import Split
from catebench.core.setting_checks import require_count, require_level
from catebench.data.assignment import mean_by
from catebench.data.privacy import MIN_UNITS
from catebench.display.drawing import draw_band, draw_intervals
from catebench.inference.constant_effect import evidence
from catebench.inference.estimands import Estimand, leading_estimand
from catebench.inference.estimate import Estimate, estimates_table, pooled
from catebench.inference.scores import Score
from catebench.inference.targeting import Targeting
from catebench.inference.terms import covariate_terms, leading_covariates

_SHARES = np.arange(1, 21) / 20
_NO_RANKING = Estimate(reason="the predictions rank no one")
# Clustered errors need several clusters for each term, and the terms' matrix must fit in memory.
CLUSTERS_PER_TERM, MAX_TERMS, MAX_CELLS = 5, 200, 30_000_000


class Heterogeneity(Analysis):
    """The test of heterogeneity, effects by predicted group, targeting, and a linear projection."""

    uses_instrument = True

    def __init__(self, groups: int = 4, level: float = 0.95) -> None:
        self.groups = groups
        self.level = level

    def check_settings(self) -> None:
        require_count("analysis.heterogeneity.groups", self.groups, 2, 20)
        require_level("analysis.heterogeneity.level", self.level)

    def run(self, held_out: HeldOut) -> Findings:
        sample, findings = held_out.sample, Findings()
        splits = held_out.splits_or_fixed
        terms, estimand = covariate_terms(sample), leading_estimand(sample)
        table = evidence(sample, splits, terms, held_out.study.baseline_subgroups(sample))
        findings.metrics["heterogeneity_p"] = table["p"].iloc[-1]
        caption = (
            "Tests that the effect is the same for everyone, with each row weighted by its "
            "precision. Each p-value allows for its number of tests; the last is the headline's."
        )
        findings.add("heterogeneity", table, caption)

        score = estimand.score(sample)
        targeting = Targeting(score, splits, self.groups, held_out.study.sign)
        self._groups(targeting, estimand, held_out, findings)
        self._targeting(targeting, held_out, findings)
        self._calibration(splits, held_out, findings)
        self._projection(score, terms, held_out, findings)
        return findings

    def _groups(
        self, targeting: Targeting, estimand: Estimand, held_out: HeldOut, findings: Findings
    ) -> None:
        sample = held_out.sample
        numbers = range(self.groups if targeting.ranks_anyone else 1)
        groups = estimand.estimates(sample, lambda s: [*map(targeting.on(s).group, numbers)])
        names = [f"group {number + 1}" for number in numbers]
        table = estimates_table(dict(zip(names, groups, strict=True)), "group", self.level)
        table.insert(1, "share", 1 / len(numbers))
        table.insert(2, "predicted", [targeting.predicted(number) for number in numbers])
        caption = (
            f"The {estimand.words} in groups, from the least predicted gain to the most"
            f"{_direction(held_out)}, with {self.level:.0%} intervals. Each row "
            "is ranked by a model that never saw its outcome."
        )
        if (count := len(targeting.rankings)) > 1:
            caption += f" Estimates are the mean over {count} random splits."
        draw = partial(draw_intervals, names=["group"], xlabel=f"Effect on {held_out.study.label}")
        if sample.n_clusters >= MIN_UNITS * self.groups or sample.is_clustered:
            findings.add("group_effects", table, caption, draw)
        else:
            findings.notes.append("Too few units for groups. Lower analysis.heterogeneity.groups.")

        found = {
            "top less bottom": targeting.top_less_bottom(),
            "AUTOC": targeting.autoc(),
            "Qini": targeting.qini(),
        }
        for name, estimate in zip(
            ("top_less_bottom", "autoc", "qini"), found.values(), strict=True
        ):
            findings.metrics |= estimate.metrics(name, "se", "p")
        found = found if targeting.ranks_anyone else dict.fromkeys(found, _NO_RANKING)
        table = estimates_table(found, "test", self.level)
        if targeting.ranks_anyone:
            findings.metrics["groups_equal_p"] = p = targeting.all_equal_p()
            table.loc[len(table), ["test", "p"]] = "all groups equal", p
        caption = (
            f"Whether the ranking finds real differences in the gain{_direction(held_out)}. "
            "AUTOC is the mean height of the TOC curve; Qini weights it by the share treated. "
            "Both are 0 for a random ranking."
        )
        findings.add("group_tests", table, caption)

    def _targeting(self, targeting: Targeting, held_out: HeldOut, findings: Findings) -> None:
        shares = _SHARES[_SHARES * len(held_out.sample) >= 2 * MIN_UNITS]
        table = estimates_table({q: targeting.toc(q) for q in shares}, "share", self.level)
        draw = partial(
            draw_band,
            x="share",
            xlabel="Share treated, greatest predicted gain first",
            ylabel=f"Gain in {held_out.study.label}{_direction(held_out)}, above the average gain",
            words=f"{self.level:.0%} interval",
        )
        caption = "The TOC curve: how far the top share's gain exceeds the average gain."
        findings.add("toc", table.drop(columns="p"), caption, draw)

    def _calibration(self, splits: list[Split], held_out: HeldOut, findings: Findings) -> None:
        sample, (y, d) = held_out.sample, held_out.sample.residuals
        score = Score(d * y, d**2, d, sample.weight, sample.cluster)
        slopes, spreads = [], []
        for split in splits:
            rows = split.fold >= 0
            effects, judged = split.effects[rows], score.take(rows)
            spread = effects - mean_by(split.fold[rows], effects, judged.population)
            if np.ptp(spread) > 1e-10 * np.abs(effects).max():
                slopes.append(judged.projection(pd.DataFrame({"slope": spread}))["slope"])
                spreads.append(judged.population @ spread**2)
        found = {}
        if mean := np.average(held_out.effects, weights=score.population):
            overall = score.average()
            found["mean prediction"] = Estimate(
                overall.value / mean, overall.se / abs(mean), overall.df
            )
        if slopes:
            found["differential prediction"] = slope = pooled(slopes, spreads)
            findings.metrics |= slope.metrics("calibration_slope", "se")
            findings.metrics["calibration_p"] = slope.p_positive
        table = estimates_table(found, "term", self.level).drop(columns="p")
        caption = (
            "The calibration test. Coefficients of 1 mean that the predictions are right in level "
            "and in spread; a differential one above 0 is evidence of heterogeneity."
        )
        if found:
            findings.add(
                "calibration",
                table.assign(p_one_sided=[e.p_positive for e in found.values()]),
                caption,
            )

    def _projection(
        self,
        score: Score,
        terms: dict[Any, dict[str, np.ndarray]],
        held_out: HeldOut,
        findings: Findings,
    ) -> None:
        sample, chosen = held_out.sample, set()
        room = min(sample.n_clusters // CLUSTERS_PER_TERM, MAX_TERMS, MAX_CELLS // len(sample))
        for name in leading_covariates(sample, terms):
            if len(terms[name]) <= room:
                chosen.add(name)
                room -= len(terms[name])
        columns = {
            term: c for name, own in terms.items() if name in chosen for term, c in own.items()
        }
        found = score.projection(pd.DataFrame(columns, index=range(len(sample))))
        caption = (
            "The best linear projection of the effect on the covariates. A category's rare levels "
            "are pooled, and its last other level is the reference."
        )
        left_out = {
            "too few units in an arm": [name for name, own in terms.items() if not own],
            "a combination of other terms": [term for term in columns if term not in found],
            "no room beside those that predict the outcome better": [
                name for name, own in terms.items() if own and name not in chosen
            ],
        }
        for reason, names in left_out.items():
            more = f" and {len(names) - 10} more" * (len(names) > 10)
            caption += f" Left out ({reason}): {', '.join(map(str, names[:10]))}{more}." * bool(
                names
            )
        findings.add("projection", estimates_table(found, "term", self.level), caption)


def _direction(held_out: HeldOut) -> str:
    return " (a fall)" * (held_out.study.sign < 0)
