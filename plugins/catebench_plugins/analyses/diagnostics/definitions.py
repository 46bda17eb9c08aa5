"""The average effect under other definitions of the treatment. It runs whenever declared."""

import pandas as pd

from catebench import Analysis, Estimate, Findings, HeldOut, Sample, Unsupported
from catebench.data.conditions import condition_columns
from catebench.display.numbers import quoted
from catebench.inference.estimands import leading_estimand
from catebench.inference.estimate import thin_arm
from catebench.stats.matching import common_support


class Definitions(Analysis):
    """The average effect under each of `data.definitions`, beside that of the treatment itself."""

    question = "size"
    depends_on = "study"

    def run(self, held_out: HeldOut) -> Findings:
        study, sample, findings = held_out.study, held_out.sample, Findings()
        if not (study.definitions and held_out.is_observed):
            raise Unsupported("It needs data.definitions, and the study's own outcomes.")
        if sample.blocks is not None:
            raise Unsupported("The blocks describe the assignment of the treatment itself.")
        rows = [_row(study.name_of(study.roles["treatment"]), sample)]
        for name, treated in study.other_treatments.items():
            columns = condition_columns(study.frame, str(study.definitions[name]))
            is_known = study.frame[columns].notna().all(axis=1).to_numpy()
            other = sample.whole.subset(is_known[sample.whole.rows])
            other = other.refitted(treatment=1.0 * treated[other.rows], known_propensity=None)
            if len(sample) < len(sample.whole) and not thin_arm(other.treatment, other.cluster):
                other = other.subset(common_support(other.raw_propensity, other.treatment))
            rows.append(_row(str(name), other))
        table = pd.DataFrame(rows)
        caption = (
            "The first row is the headline. Each other definition has its own propensity and "
            "outcome models and, in a trimmed study, its own common support."
        )
        answer = " ".join(
            f"With {row.treatment} as the treatment, the {row.estimand} is "
            f"{quoted(table, row.Index)}."
            for row in table[1:].dropna(subset="estimate").itertuples()
        )
        title, headings = "Other definitions of the treatment", {"estimand": "Effect"}
        findings.add("definitions", table, caption, title=title, headings=headings, answer=answer)
        return findings


def _row(name: str, sample: Sample) -> dict[str, object]:
    if reason := thin_arm(sample.treatment, sample.cluster):
        return {"treatment": name, **Estimate().row(), "note": Estimate(reason=reason).note}
    estimand, treated = leading_estimand(sample), int(sample.treatment.sum())
    counts = {"n_treated": treated, "n_control": len(sample) - treated}
    return {
        "treatment": name,
        "estimand": estimand.words,
        **counts,
        **estimand.average(sample).row(),
    }
