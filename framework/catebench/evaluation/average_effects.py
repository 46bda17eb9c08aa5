"""What a study says whatever the estimator: its average effects, and the outcomes that it lost."""

from dataclasses import replace

import numpy as np

from catebench.contracts.analysis import Findings
from catebench.contracts.design import Draw
from catebench.data.sample import Sample
from catebench.inference.attrition import Attrition
from catebench.inference.estimands import COMPLIERS, ESTIMANDS, MAX_UNSUPPORTED, unsupported_shares
from catebench.inference.estimate import Estimate, estimates_table

ATTRITION_LEVEL = 0.05  # of the test that the arms lost equal shares
WORDS = {name: estimand.words for name, estimand in ESTIMANDS.items()} | {
    "late": COMPLIERS.words,
    "itt": "effect of the instrument on the outcome",
    "first_stage": "effect of the instrument on the treatment",
}


def average_effects(sample: Sample) -> dict[str, Estimate]:
    if sample.compliers is None:
        return {name: estimand.average(sample) for name, estimand in ESTIMANDS.items()}
    assigned = ESTIMANDS["ate"].score(sample.as_assigned)
    return {
        "late": COMPLIERS.average(sample),
        "itt": assigned.average(),
        "first_stage": replace(assigned, values=sample.compliers.take_up_score).average(),
    }


def sample_att(sample: Sample) -> Estimate:
    """The effect on this sample's treated. Its error leaves out how their effects vary."""
    score = ESTIMANDS["att"].score(sample)
    noise = sample.outcome - np.where(sample.treatment, sample.outcome_1, sample.outcome_0)
    own = score.combination(1 / score.population.sum(), score.noise * noise)
    return min(own, score.average(), key=lambda estimate: estimate.se)


def study_findings(draw: Draw) -> Findings:
    sample, findings = draw.sample, Findings()
    estimates = {WORDS[name]: found for name, found in average_effects(sample).items()}
    table, shares = estimates_table(estimates, "estimand"), unsupported_shares(sample)
    is_identified = [share <= MAX_UNSUPPORTED for share in shares.values()]
    table["identified"] = is_identified if sample.take_up is None else is_identified[0]
    caption = "Doubly robust average effects, with 95% intervals."
    if not table["identified"].all():
        caption += (
            " One that is not identified rests on extrapolation: too many of its units have no "
            "counterparts in the other arm."
        )
    if sample.take_up is not None:
        caption += (
            " The first is the ratio of the other two. Its interval and p-value are Anderson and "
            "Rubin's, which hold under a weak instrument, so the interval need not be symmetric."
        )
    if sample.arms:
        caption += f" The treated arms are pooled: {', '.join(sample.arms.names[1:])}."
    if sample.blocks is not None:
        caption += f" They adjust for the blocks of {sample.block_name}."
    headings = {"estimand": "Effect"} | ({"identified": ""} if table["identified"].all() else {})
    findings.add(
        "averages",
        table,
        caption,
        title="Average effects",
        question="size",
        headings=headings,
        is_shared=True,
    )
    if sample.assigned is not None:
        _add_attrition(sample, findings)
    return findings


def _add_attrition(sample: Sample, findings: Findings) -> None:
    assert sample.assigned is not None
    assigned, attrition = sample.assigned, Attrition(sample.assigned, sample)
    lost = {"treated": attrition.lost_share(1), "control": attrition.lost_share(0)}
    difference = attrition.difference()
    table = estimates_table(lost | {"treated less control": difference}, "arm")
    arms = [assigned.outcome[assigned.treatment == arm] for arm in (1, 0)]
    table.insert(1, "assigned", [*map(len, arms), None])
    table.insert(2, "missing", [*(np.isnan(outcome).sum() for outcome in arms), None])
    table.loc[:1, "p"] = np.nan
    findings.add(
        "missing_outcomes",
        table,
        "The weighted share of each arm that lacks an outcome.",
        question="design",
        headings={"estimate": "Share missing"},
        percent=["estimate", "se", "lower", "upper"],
        is_shared=True,
    )
    findings.metrics |= {f"missing_{arm}": share.value for arm, share in lost.items()}
    findings.metrics["attrition_p"] = np.nan_to_num(difference.p, nan=1.0)
    if difference.p < ATTRITION_LEVEL:
        lower, upper = attrition.bounds()
        findings.metrics |= lower.metrics("lee_lower", "se") | upper.metrics("lee_upper", "se")
        caption = (
            "Lee's bounds on the effect among those whose outcome would be seen in either arm, "
            "each with its 95% interval. They assume that treatment moves everyone's chance of "
            "being seen in the same direction."
        )
        table = estimates_table({"lower": lower, "upper": upper}, "bound")
        findings.add(
            "lee_bounds", table, caption, title="Lee's bounds", question="design", is_shared=True
        )
