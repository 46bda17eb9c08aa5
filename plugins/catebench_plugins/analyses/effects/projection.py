"""The best linear projection of the effect on the covariates. `heterogeneity` runs it."""

import pandas as pd

from catebench import Analysis, Findings, HeldOut
from catebench.data.naming import Naming
from catebench.inference.estimands import leading_estimand
from catebench.inference.estimate import estimates_table
from catebench.inference.terms import covariate_terms, leading_covariates

# Clustered errors need several clusters for each term, and the terms' matrix must fit in memory.
CLUSTERS_PER_TERM, MAX_TERMS, MAX_CELLS = 5, 200, 30_000_000
_MOST_NAMED = 10


class Projection(Analysis):
    question = "who"
    depends_on = "covariates"

    def __init__(self, level: float = 0.95) -> None:
        self.level = level

    def run(self, held_out: HeldOut) -> Findings:
        sample, findings, chosen = held_out.sample, Findings(), set()
        terms, naming = covariate_terms(sample), Naming(held_out.study, sample)
        room = min(sample.n_clusters // CLUSTERS_PER_TERM, MAX_TERMS, MAX_CELLS // len(sample))
        for name in leading_covariates(sample, terms):
            if len(terms[name]) <= room:
                chosen.add(name)
                room -= len(terms[name])
        columns = {t: c for name, own in terms.items() if name in chosen for t, c in own.items()}
        score = leading_estimand(sample).score(sample)
        found = score.projection(pd.DataFrame(columns, index=range(len(sample))))
        caption = (
            "How the effect changes with one unit of each covariate, given the others: its best "
            "linear projection. A category's rare levels are pooled, and its last other level is "
            "the reference. The p-values do not allow for the number of terms."
        )
        left_out = {
            "too few units in an arm": [name for name, own in terms.items() if not own],
            "a combination of other terms": [term for term in columns if term not in found],
            "no room beside those that predict the outcome better": [
                name for name, own in terms.items() if own and name not in chosen
            ],
        }
        for reason, names in left_out.items():
            named = ", ".join(naming.term(str(name)) for name in names[:_MOST_NAMED])
            more = f" and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED)
            caption += f" Left out ({reason}): {named}{more}." * bool(names)
        table = estimates_table(found, "term", self.level)
        shown = table.assign(term=table["term"].map(naming.term))
        title = "The effect regressed on the covariates"
        findings.add("projection", table, caption, title=title, shown=shown, level=self.level)
        return findings
