"""Whether the effect differs between units, and for whom it is larger. This needs no truth."""

from functools import partial

import numpy as np
import pandas as pd

from catebench import Analysis, Findings, HeldOut
from catebench.contracts.held_out import Split
from catebench.core.setting_checks import require_count, require_level
from catebench.data.assignment import mean_by
from catebench.data.naming import Naming
from catebench.data.privacy import MIN_UNITS
from catebench.display.drawing import draw_band, draw_intervals
from catebench.display.numbers import quoted
from catebench.inference.constant_effect import evidence
from catebench.inference.estimands import Estimand, leading_estimand
from catebench.inference.estimate import Estimate, estimates_table, pooled
from catebench.inference.scores import Score
from catebench.inference.targeting import Targeting
from catebench.inference.terms import covariate_terms
from catebench_plugins.analyses.effects.projection import Projection

_SHARES = np.arange(1, 21) / 20
_NO_GROUPS = "The estimator predicts one effect for everyone, so it ranks no one."
_TESTS = {
    "top less bottom": "top group less bottom group",
    "AUTOC": "area (AUTOC)",
    "Qini": "weighted area (Qini)",
}
_NO_RANKING = Estimate(reason="the predictions rank no one")


class Heterogeneity(Analysis):
    """The test of heterogeneity, effects by predicted group, targeting, and a linear projection."""

    question = "differs"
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
            "precision. Each p-value allows for its number of tests; the last combines them all."
        )
        shown = table.assign(strongest=table["strongest"].map(Naming(held_out.study, sample).term))
        headings = {"evidence": "Evidence from", "strongest": "The strongest"}
        findings.add(
            "heterogeneity",
            table,
            caption,
            title="The test of heterogeneity",
            shown=shown,
            headings=headings,
            answer=_strongest(shown),
        )

        score = estimand.score(sample)
        targeting = Targeting(score, splits, self.groups, held_out.study.sign)
        self._groups(targeting, estimand, held_out, findings)
        self._targeting(targeting, held_out, findings)
        self._calibration(splits, held_out, findings)
        findings.update(held_out.findings_of(Projection(self.level)))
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
        draw = partial(
            draw_intervals,
            names=["group"],
            xlabel=f"Effect on {held_out.study.label}",
            level=self.level,
        )
        if sample.n_clusters >= MIN_UNITS * self.groups or sample.is_clustered:
            ends = {names[0]: f"{names[0]} (least gain)", names[-1]: f"{names[-1]} (most gain)"}
            findings.add(
                "group_effects",
                table,
                caption,
                draw,
                title="Effects by predicted gain",
                question="who",
                leads=True,
                shown=table.replace({"group": ends if len(names) > 1 else {}}),
                headings={"share": "", "predicted": "Predicted effect"},
                level=self.level,
                instead=_NO_GROUPS * (not targeting.ranks_anyone),
                answer=self._ends(table, estimand) if targeting.finds_differences else "",
                along="group",
                axis="Groups, from the least predicted gain to the most",
            )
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
            "The two areas are under the curve of the gain from targeting; the second weights it "
            "by the share treated. Both are 0 for a random ranking."
        )
        findings.add(
            "group_tests",
            table,
            caption,
            title="Tests of the ranking",
            shown=table.replace({"test": _TESTS}),
            level=self.level,
            instead=_NO_GROUPS * (not targeting.ranks_anyone),
        )

    def _ends(self, groups: pd.DataFrame, estimand: Estimand) -> str:
        part = {2: "half", 3: "third", 4: "quarter", 5: "fifth", 10: "tenth"}.get(
            self.groups, "group"
        )
        return (
            f"The {estimand.words} is {quoted(groups, -1, self.level)} in the {part} predicted to "
            f"gain most, and {quoted(groups, 0, self.level)} in the one predicted to gain least."
        )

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
        caption = "How far the gain of those ranked first exceeds the average gain (the TOC curve)."
        findings.add(
            "toc",
            table.drop(columns="p"),
            caption,
            draw,
            title="The gain from targeting",
            level=self.level,
            is_for_figure=True,
            instead=_NO_GROUPS * (not targeting.ranks_anyone),
        )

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
            "Coefficients of 1 mean that the predictions are right in level (mean prediction) and "
            "in spread (differential prediction). The p-values are against 0."
        )
        if found:
            findings.add(
                "calibration",
                table.assign(p_one_sided=[e.p_positive for e in found.values()]),
                caption,
                title="Are the predictions calibrated?",
                question="estimator",
                level=self.level,
            )


def _strongest(evidence: pd.DataFrame) -> str:
    """It names a covariate only if that one's own test is significant."""
    found = evidence[evidence["strongest"].ne("") & evidence["p"].lt(0.05)]
    if found.empty:
        return ""
    name = found["strongest"][found["p"].idxmin()]
    return f"The covariate with the strongest evidence is {name}."


def _direction(held_out: HeldOut) -> str:
    return " (a fall)" * (held_out.study.sign < 0)
