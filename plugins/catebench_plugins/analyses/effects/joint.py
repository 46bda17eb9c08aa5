"""The average effects of several arms, or on several outcomes. They run whenever declared."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations
from typing import Any

import pandas as pd

from catebench import Analysis, Estimate, Findings, HeldOut, Sample
from catebench.core.setting_checks import require_level
from catebench.display.drawing import Figure, intervals, key, wrapped
from catebench.display.numbers import quoted
from catebench.inference.arms import arm_scores
from catebench.inference.attrition import Attrition
from catebench.inference.estimands import leading_estimand
from catebench.inference.estimate import covariance_of, estimates_table, with_holm
from catebench.inference.scores import Score

_HOLM = "The corrected p-value allows for all the rows, by Holm's method."


class JointEffects(Analysis):
    """Each of `data.arms` and each `data.outcome` in one table, with corrected p-values."""

    question = "size"
    depends_on = "study"
    uses_instrument = True

    def __init__(self, level: float = 0.95) -> None:
        self.level = level

    def check_settings(self) -> None:
        require_level("analysis.joint.level", self.level)

    def run(self, held_out: HeldOut) -> Findings:
        study, findings, samples = held_out.study, Findings(), dict(_samples(held_out))
        names = {str(column): study.name_of(column) for column in samples}
        names[str(study.roles["outcome"])] = study.label
        draw = partial(_draw, level=self.level)

        def add(name: str, table: pd.DataFrame, caption: str, row: str = "", **how: Any) -> None:
            table = with_holm(table)
            shown = table.assign(outcome=table["outcome"].map(names))
            headings = {"estimand": "Effect"} | ({} if len(samples) > 1 else {"outcome": ""})
            figure = partial(draw, row=row) if row else None
            findings.add(
                name,
                table,
                caption,
                figure,
                shown=shown,
                headings=headings,
                level=self.level,
                **how,
            )

        intervals = f"with {self.level:.0%} intervals"
        if len(samples) > 1:
            rows = [_average(str(name), sample, self.level) for name, sample in samples.items()]
            caption = (
                f"The effect on each outcome among the rows that have it, {intervals}. {_HOLM}"
            )
            table = pd.DataFrame(rows)
            table = table if table["note"].any() else table.drop(columns="note")
            others = self._quotes(table, table["outcome"].map(names))[1:]
            answer = f"On the other outcomes, it is: {'; '.join(others)}."
            add("outcomes", table, caption, "estimand", title="Effects by outcome", answer=answer)
            findings.notes.append(f"All else is about the first outcome, {study.label}.")
        if arms := held_out.sample.arms:
            by_outcome = {str(name): self._arms(sample) for name, sample in samples.items()}
            effects, contrasts = (
                pd.concat({k: v[part] for k, v in by_outcome.items()}, names=["outcome"])
                .droplevel(1)
                .reset_index()
                for part in (0, 1)
            )
            caption = f"Each arm's average effect against {arms.names[0]}, {intervals}. {_HOLM}"
            own = self._quotes(effects, "arm " + effects["arm"])[: len(arms.names) - 1]
            answer = f"By arm, the effect on {study.label} is: {'; '.join(own)}." * (len(own) > 1)
            add("arms", effects, caption, "arm", title="Effects by arm", answer=answer)
            if len(contrasts):
                caption = (
                    f"Each arm less another, {intervals}. Two arms' effects have a covariance, "
                    f"since they share their controls. {_HOLM}"
                )
                add("arm_contrasts", contrasts, caption, title="Differences between arms")
                findings.notes.append("Every estimate that names no arm pools the treated arms.")
        return findings

    def _quotes(self, table: pd.DataFrame, names: pd.Series) -> list[str]:
        quotes = (quoted(table, row, self.level) or "not estimable" for row in range(len(table)))
        return [f"{name}, {quote}" for name, quote in zip(names, quotes, strict=True)]

    def _arms(self, sample: Sample) -> tuple[pd.DataFrame, pd.DataFrame]:
        scores = arm_scores(sample)
        effects = {
            name: score.average() if isinstance(score, Score) else Estimate(reason=score)
            for name, score in scores.items()
        }
        known, rows = {k: v for k, v in scores.items() if isinstance(v, Score)}, []
        for first, second in combinations(known, 2):
            covariance = covariance_of([effects[first], effects[second]])[0, 1]
            found = _difference(known[second], known[first])
            difference = found.row(self.level) | ({"note": found.note} if found.reason else {})
            rows.append({"arm": second, "less": first, **difference, "covariance": covariance})
        return estimates_table(effects, "arm", self.level), pd.DataFrame(rows)


def _samples(held_out: HeldOut) -> Iterator[tuple[str, Sample]]:
    """The further outcomes get the run's learner, seed and rows. A planted outcome has none."""
    own, study = held_out.sample, held_out.study
    yield study.roles["outcome"], own
    for name, other in study.other_samples.items() if held_out.is_observed else ():
        other = other.refitted(seed=own.seed, learner=own.learner, cache=own.cache)
        trimmed = pd.Index(study.sample.rows).difference(own.rows)
        yield name, other.subset(~pd.Index(other.rows).isin(trimmed)) if len(trimmed) else other


def _average(name: str, sample: Sample, level: float) -> dict[str, object]:
    estimand = leading_estimand(sample)
    found = estimand.average(sample)
    row = {"outcome": name, "estimand": estimand.words, "n_rows": len(sample), **found.row(level)}
    is_lopsided = sample.assigned and Attrition(sample.assigned, sample).difference().p < 0.05
    lost = "the arms lack this outcome at different rates" if is_lopsided else ""
    return row | {"note": found.note or lost}


def _difference(first: Score, second: Score) -> Estimate:
    """Among the rows that could be in either arm."""
    both = first.mass * second.mass
    if not both.any():
        return Estimate(reason="no block holds both arms")
    values, noise = both * (first.values - second.values), first.noise - second.noise
    return Score(values, both, noise, first.weight, first.cluster).average()


def _draw(figure: Figure, table: pd.DataFrame, row: str, level: float) -> None:
    """A panel for each outcome, since each has its own unit."""
    parts = list(table.groupby("outcome", sort=False))
    figure.set_size_inches(6.4, 0.6 + 0.25 * len(table) + 0.75 * len(parts))
    for axes, (name, part) in zip(
        figure.subplots(len(parts), squeeze=False).flat, parts, strict=True
    ):
        intervals(axes, part, [row])
        axes.set_xlabel(wrapped(f"Effect on {name}"))
    key(figure, level)
