"""Could a hidden confounder explain the effect?"""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from catebench import Analysis, Estimate, Findings, HeldOut, Sample
from catebench.core.setting_checks import require_level, require_names, require_number
from catebench.data.columns import find_columns
from catebench.display.drawing import BLUE, GREY, ORANGE, Figure, intervals, short, wrapped
from catebench.display.numbers import percent
from catebench.inference.confounding import Confounding, strength
from catebench.inference.estimands import Estimand, leading_estimand
from catebench.inference.estimate import estimates_table
from catebench.inference.groups import Group, declared_groups
from catebench.inference.terms import covariate_terms
from catebench.stats.ridge import standardised

N_BENCHMARKS = 3
_SHARES = {
    "robustness_value": "Robustness value",
    "robustness_to_significance": "The same for significance",
    "outcome_share": "Explains of the outcome",
    "treatment_share": "Explains of the treatment",
}
_HEADINGS = _SHARES | {
    "bounds_lower": "Interval around the bounds",
    "estimate_without": "Estimate without it",
}
_HEADINGS |= dict.fromkeys(["lower", "p", "df"], "")


class Sensitivity(Analysis):
    """Robustness values, and bounds under a hidden confounder, overall and in declared groups.

    The bounds are for a confounder that explains `outcome_share` and `treatment_share` of what the
    covariates leave. `benchmarks` are the covariates to compare it with; by default, the three that
    go most with both the treatment and the outcome. Each needs a refit of the nuisances.
    """

    question = "design"
    depends_on = "study"
    uses_instrument = True

    def __init__(
        self,
        outcome_share: float = 0.03,
        treatment_share: float = 0.03,
        benchmarks: list[str] | None = None,
        level: float = 0.95,
    ) -> None:
        self.outcome_share = outcome_share
        self.treatment_share = treatment_share
        self.benchmarks = benchmarks
        self.level = level

    def check_settings(self) -> None:
        require_names("analysis.sensitivity.benchmarks", self.benchmarks)
        require_level("analysis.sensitivity.level", self.level)
        require_number("analysis.sensitivity.outcome_share", self.outcome_share, 0, 1)
        require_number("analysis.sensitivity.treatment_share", self.treatment_share, 0, 0.99)

    def run(self, held_out: HeldOut) -> Findings:
        study, findings, sample = held_out.study, Findings(), held_out.sample.as_assigned
        estimand, everyone = leading_estimand(sample), np.ones(len(sample), bool)
        groups = [Group("everyone", "", everyone, ""), *declared_groups(study, sample)]
        found = {g: Confounding(sample, estimand, g.rows) for g in groups if not g.reason}
        effects = {
            g: found[g].estimate if g in found else Estimate(reason=g.reason) for g in groups
        }
        table = estimates_table(effects, "group", self.level)
        table["group"] = [group.name for group in groups]
        table = table.join(
            pd.DataFrame([self._row(found[g]) if g in found else {} for g in groups])
        )
        findings.metrics |= table.loc[
            0, ["robustness_value", "robustness_to_significance"]
        ].to_dict()
        cause = "treatment" if held_out.sample.take_up is None else "instrument"
        subject = estimand.words + " of the instrument" * (cause == "instrument")
        caption = (
            f"The {subject} under a hidden confounder. The robustness value is the share of the "
            f"remaining variation, in both the outcome and the {cause}, that it must explain to "
            "bring the estimate to zero; the next column is the same for the interval. The bounds "
            f"are for one that explains {self.outcome_share:.1%} and {self.treatment_share:.1%}."
        )
        if sample.known_propensity is not None:
            caption += " If assignment was random, as declared, there is no such confounder."
        draw = partial(_draw_bounds, outcome=study.label, level=self.level)
        robustness = findings.metrics["robustness_value"]
        answer = (
            f"A hidden confounder that explained {percent(robustness)} of what the covariates "
            f"leave, of both the {cause} and the outcome, could bring the estimate to zero."
        )
        findings.add(
            "sensitivity",
            table,
            caption,
            draw,
            title="Sensitivity to a hidden confounder",
            leads=True,
            headings=_HEADINGS,
            percent=_SHARES,
            level=self.level,
            answer=answer * bool(sample.known_propensity is None and robustness >= 0),
        )

        names = self._benchmarks(sample)
        rows = [_benchmark(sample, estimand, found[groups[0]], name) for name in names]
        if rows:
            table = pd.DataFrame(rows).assign(covariate=list(map(study.name_of, names)))
            caption = (
                "How strong the observed covariates are, given the others, and the bounds under a "
                "hidden confounder that is as strong as each."
            )
            draw = partial(_draw_benchmarks, robustness=robustness)
            title = "Observed covariates as benchmarks"
            findings.add(
                "sensitivity_benchmarks",
                table,
                caption,
                draw,
                title=title,
                leads=True,
                headings=_HEADINGS,
                percent=_SHARES,
            )
        return findings

    def _row(self, found: Confounding) -> dict[str, float]:
        size = strength(self.outcome_share, self.treatment_share)
        low, high = found.bound(-size), found.bound(size)
        return {
            "robustness_value": found.robustness(),
            "robustness_to_significance": found.robustness(self.level),
            "low_bound": low.value,
            "high_bound": high.value,
            "bounds_lower": low.interval(self.level)[0],
            "bounds_upper": high.interval(self.level)[1],
        }

    def _benchmarks(self, sample: Sample) -> list[Any]:
        if self.benchmarks is not None:
            names = find_columns(
                sample.controls, self.benchmarks, "analysis.sensitivity.benchmarks", {}
            )
        elif sample.known_propensity is None:
            every = sample.with_covariates(sample.control_schema.names)
            ends = sample.weight[:, None] * standardised(
                np.column_stack([sample.treatment, sample.outcome])
            )
            ties = {
                name: max(np.abs(standardised(1.0 * c) @ ends).prod() for c in terms.values())
                for name, terms in covariate_terms(every).items()
                if terms
            }
            names = sorted(ties, key=lambda name: -ties[name])[:N_BENCHMARKS]
        else:
            names = []
        return names if sample.controls.shape[1] > 1 else []


def _benchmark(sample: Sample, estimand: Estimand, long: Confounding, name: Any) -> dict[str, Any]:
    without = sample.with_controls([other for other in sample.controls if other != name])
    shares = long.strength_of(short := Confounding(without, estimand))
    return {
        "covariate": name,
        "outcome_share": shares[0],
        "treatment_share": shares[1],
        "estimate_without": short.estimate.value,
        "low_bound": long.bound(-strength(*shares)).value,
        "high_bound": long.bound(strength(*shares)).value,
    }


def _draw_bounds(figure: Figure, table: pd.DataFrame, outcome: str, level: float) -> None:
    figure.set_size_inches(6.4, 1.7 + 0.3 * len(table))
    axes, rows = figure.subplots(), np.arange(len(table))
    words = f"{level:.0%} interval"
    ends = table["bounds_lower"], table["bounds_upper"]
    axes.hlines(rows, *ends, color=ORANGE, linewidth=1, label=f"{words} around the bounds")
    ends = table["low_bound"], table["high_bound"]
    axes.hlines(
        rows, *ends, color=ORANGE, alpha=0.35, linewidth=9, label="Bounds under the confounder"
    )
    intervals(axes, table, ["group"])
    axes.plot([], "o-", color=BLUE, label=f"Estimate and {words} without it")
    axes.set_xlabel(wrapped(f"Effect on {outcome}"))
    figure.legend(loc="outside lower center", ncols=2)


def _draw_benchmarks(figure: Figure, table: pd.DataFrame, robustness: float) -> None:
    axes, points = figure.subplots(), 100 * table[["treatment_share", "outcome_share"]].to_numpy()
    right, top = np.minimum(1.25 * np.maximum(points.max(axis=0), 160 * robustness + 0.5), 100)
    share = np.linspace(right / 500, right, 300).clip(max=99.9) / 100
    needed = 100 * robustness**2 / max(1 - robustness, 1e-9) * (1 - share) / share
    words = "A confounder here could explain the whole effect"
    axes.fill_between(
        100 * share, needed.clip(max=top), top, color=GREY, alpha=0.25, lw=0, label=words
    )
    axes.plot(100 * robustness, 100 * robustness, "D", color=ORANGE, label="Robustness value")
    axes.plot(*points.T, "o", color=BLUE, clip_on=False, label="An observed covariate")
    for name, point in zip(table["covariate"], points, strict=True):
        axes.annotate(short(name, 30), point, xytext=(5, 4), textcoords="offset points")
    axes.set(xlabel="Remaining variation in the treatment that it explains (%)", xlim=(0, right))
    axes.set(ylabel="The same for the outcome (%)", ylim=(0, top))
    figure.legend(loc="outside lower center", ncols=2)
