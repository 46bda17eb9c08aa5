"""How an analysis wants a table shown to readers. Its CSV file is not affected."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import pandas as pd

# The report's sections, in its order.
QUESTIONS = {
    "size": "How large is the effect?",
    "differs": "Does the effect differ?",
    "who": "Who gains most, and who least?",
    "tree": "What does the tree find?",
    "policy": "Whom should a programme treat?",
    "distribution": "Where in the outcome's distribution does the effect fall?",
    "estimator": "Which estimator can be trusted?",
    "design": "Are the treated and the controls comparable?",
    "more": "What else was found?",
    "illustration": "Illustrations",
}


@dataclass(frozen=True, eq=False)
class Presentation:
    """The further arguments of `Findings.add`. All are optional.

    Attributes:
        title: The table's heading; by default its name.
        question: The report's section; by default the analysis's `question`.
        leads: Whether it comes first in that section.
        shown: The table with readers' words in its cells. It is what gets printed and drawn. In
            the rows where its column `is_share` is true, numbers are printed as percentages.
        headings: Columns' headings. An empty one hides its column. `estimate`, `se`, `lower`,
            `upper`, `p`, `share` and `note` need none.
        percent: The columns that hold shares.
        decimals: By default they follow the errors.
        level: That of the intervals.
        is_for_figure: Whether the table is only the data of its figure, and not for reading.
        instead: A sentence to show in place of the table and its figure.
        answer: A sentence for the report's first screen.
        verdict: The same, where every estimator's is wanted. Equal ones are said once.
        along: The column along which to draw all estimators' `estimate` in one figure.
        axis: That column's name for readers.
        is_shared: Whether no estimator has a part in it; the analysis's `depends_on` decides.
    """

    title: str = ""
    question: str = ""
    leads: bool = False
    shown: pd.DataFrame | None = None
    headings: Mapping[str, str] = field(default_factory=dict)
    percent: Collection[str] = ()
    decimals: int | None = None
    level: float = 0.95
    is_for_figure: bool = False
    instead: str = ""
    answer: str = ""
    verdict: str = ""
    along: str = ""
    axis: str = ""
    is_shared: bool = False
