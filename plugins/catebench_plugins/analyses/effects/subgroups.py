"""The effect in the groups that a study names in advance."""

from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd

from catebench import Analysis, Estimate, Findings, HeldOut, Sample
from catebench.core.setting_checks import require_level
from catebench.display.drawing import draw_intervals, with_signs
from catebench.display.numbers import quoted
from catebench.inference.estimands import leading_estimand
from catebench.inference.estimate import estimates_table, with_holm
from catebench.inference.groups import NAMED, Group, declared_groups

MAX_PAIRED = 6  # groups of one family; more are compared with the rest only


class Subgroups(Analysis):
    """Doubly robust effects in `data.subgroups` and `data.strata`, with tests between them."""

    question = "who"
    depends_on = "study"
    uses_instrument = True

    def __init__(self, level: float = 0.95) -> None:
        self.level = level

    def check_settings(self) -> None:
        require_level("analysis.subgroups.level", self.level)

    def run(self, held_out: HeldOut) -> Findings:
        sample, findings = held_out.sample, Findings()
        if not (groups := list(declared_groups(held_out.study, sample))):
            return findings
        effects = {group: group.effect(sample) for group in groups}
        table = with_holm(estimates_table(effects, "group", self.level))
        table["group"] = [group.name for group in groups]
        sizes = pd.DataFrame([{} if one.reason else _sizes(sample, one.rows) for one in groups])
        table = pd.concat([table[["group"]], sizes, table.drop(columns="group")], axis=1)
        caption = (
            f"The doubly robust {leading_estimand(sample).words} in each declared group, with "
            f"{self.level:.0%} intervals. The corrected p-value allows for their number."
        )
        draw = partial(
            draw_intervals,
            names=["group"],
            xlabel=f"Effect on {held_out.study.label}",
            level=self.level,
        )
        tests = self._tests(sample, effects)
        differ = tests.metrics.get("subgroups_equal_p", 1) < 0.05
        reasons = " ".join(f"{group.name}: {group.reason}." for group in groups)
        findings.add(
            "subgroup_effects",
            table,
            caption,
            draw,
            title="Effects in the declared groups",
            level=self.level,
            instead=f"None is estimable. {reasons}" * all(group.reason for group in groups),
            answer=self._ends(table, held_out.study.sign) if differ else "",
        )
        findings.update(tests)
        return findings

    def _tests(self, sample: Sample, effects: dict[Group, Estimate]) -> Findings:
        groups, tested = list(effects), Findings()
        differences, joint = dict[str, Estimate](), {}
        for family in dict.fromkeys(group.family for group in groups):
            own = {g: e for g, e in effects.items() if g.family == family and not e.reason}
            differences |= _differences(sample, own, family == NAMED)
            if (p := _all_equal_p(sample, own, family == NAMED)) >= 0:
                joint[f"all equal: {family}"] = p
        if joint:
            table = estimates_table(differences, "test", self.level)
            tests = pd.DataFrame({"test": [*joint], "p": [*joint.values()]})
            caption = (
                "Differences between the groups' effects, and a joint test for each kind of group. "
                "The corrected p-value allows for the number of differences, or of joint tests."
            )
            parts = [with_holm(part) for part in (table, tests) if len(part)]
            table, title = (
                pd.concat(parts, ignore_index=True),
                "Differences between declared groups",
            )
            tested.add("subgroup_tests", table, caption, title=title, level=self.level)
            tested.metrics["subgroups_equal_p"] = parts[-1]["p_holm"].min()
        return tested

    def _ends(self, table: pd.DataFrame, sign: int) -> str:
        gain = sign * table["estimate"]
        most, least = (
            f"{with_signs(table['group'][row])}, with {quoted(table, row, self.level)}"
            for row in (gain.idxmax(), gain.idxmin())
        )
        return f"Of the declared groups, the gain is largest for {most}, and smallest for {least}."


def _sizes(sample: Sample, rows: np.ndarray) -> dict[str, float]:
    share = sample.weight[rows].sum() / sample.weight.sum()
    return {"share": share, "n_rows": rows.sum()}


def _rest(sample: Sample, group: Group) -> Estimate:
    return Group.of(sample, "", "", ~group.rows).effect(sample)


def _contrast(first: Group, second: Group) -> str:
    if first.family == NAMED:
        return f"{first.name} less {second.name}"
    own, other = (group.name.removeprefix(f"{first.family}: ") for group in (first, second))
    return f"{first.family}: ({own}) less ({other})"


def _differences(
    sample: Sample, effects: dict[Group, Estimate], overlap: bool
) -> dict[str, Estimate]:
    found = {}
    if len(effects) <= MAX_PAIRED:
        pairs = combinations(effects, 2)
        found = {_contrast(b, a): effects[b].less(effects[a]) for a, b in pairs}
    for group in effects if overlap or len(effects) > MAX_PAIRED else ():
        if not any((group.rows != other.rows).all() for other in effects):
            found[f"{group.name} less the rest"] = effects[group].less(_rest(sample, group))
    return {name: one for name, one in found.items() if one.se > 0}


def _all_equal_p(sample: Sample, effects: dict[Group, Estimate], overlap: bool) -> float:
    """The errors are those under equal effects, which small groups know far better."""
    score = leading_estimand(sample).score(sample)
    if not effects:
        return np.nan
    kept = slice(None) if overlap else np.any([group.rows for group in effects], axis=0)
    return score.take(kept).unrelated_p([1.0 * group.rows[kept] for group in effects])
