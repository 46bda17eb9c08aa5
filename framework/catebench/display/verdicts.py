"""A contest's answers in plain words, for the terminal and the report's first screen."""

from collections.abc import Iterator

from catebench.display import headline
from catebench.display.contest import CONSTANT, FLOORS, TIED, Contest
from catebench.display.numbers import p_words, percent
from catebench.display.run_names import notes
from catebench.results.stored import StoredRun

ENOUGH_REPLICATIONS = 10  # for a share to be worth a sentence
_MOST_NAMED = 5


def answers(contest: Contest) -> dict[str, list[str]]:
    """By the reader's question, without those that have no answer."""
    if not contest.by_interest:
        return {"Be careful": ["No cell finished.", *notes(contest.runs)]}
    first, careful = contest.by_interest[0], notes(contest.runs)
    if contest.is_monte_carlo:
        planted = "The effect here is planted, so it says nothing of real heterogeneity."
        found = {"Which estimator?": _trust(contest), "Do its intervals hold?": _inference(contest)}
        first_only = "An estimator's own tables and figures are from the first replication."
        has_own = bool(first.presentations.keys() - {"accuracy", "replications"})
        found |= {"Be careful": [planted, *[first_only] * has_own, *careful]}
    else:
        subject = first.subject
        careful = [
            *["The data are synthetic, and the results are no replication."] * subject.synthetic,
            *subject.caveats,
            *headline.cautions(first.metrics, subject),
            *_said(contest, "design", "more"),
            *careful,
        ]
        found = {
            "The effect": headline.effect_sentences(first.metrics, subject)
            + _said(contest, "size"),
            "Does it differ?": _differs(contest),
            "Who gains?": _who(contest),
            "Whom to treat?": _said(contest, "policy"),
            "Across outcomes": _said(contest, "distribution"),
            "Which estimator?": _trust(contest),
            "Be careful": careful,
        }
    return {question: lines for question, lines in found.items() if lines}


def sentences(contest: Contest) -> list[str]:
    return [line for lines in answers(contest).values() for line in lines]


def _said(contest: Contest, *questions: str) -> list[str]:
    """The analyses' own sentences: of the run whose table is shown, and every run's verdict."""
    found: dict[str, str] = {}
    named: set[StoredRun] = set()
    verdicts: dict[str, dict[str, list[str]]] = {}
    for run in contest.by_interest:
        for table, how in sorted(run.presentations.items(), key=lambda pair: not pair[1].leads):
            if how.question not in questions:
                continue
            having = {n for other, n in contest.names.items() if table in other.presentations}
            is_own = len(having) > 1 and not how.is_shared
            if table not in found and how.answer:
                whose = contest.names[run] * (is_own and run not in named)
                found[table], named = _with(whose, how.answer), named | ({run} if whose else set())
            found.setdefault(table, "")
            if how.verdict:
                agreeing = verdicts.setdefault(table, {}).setdefault(how.verdict, [])
                agreeing += {contest.names[run]}.difference(agreeing)
    everyone = list(contest.finished["name"])
    return [*_grouped(verdicts, everyone), *filter(None, found.values())]


def _grouped(verdicts: dict[str, dict[str, list[str]]], everyone: list[str]) -> Iterator[str]:
    for by_verdict in verdicts.values():
        for verdict, named in by_verdict.items():
            whose, others = _listed(named, 9), [name for name in everyone if name not in named]
            if len(others) < len(named) / 2:
                whose = "every estimator" + (f" but {_listed(others, 9)}" if others else "")
            yield verdict if len(everyone) == 1 else f"{verdict[:-1]}, with {whose}."


def _with(estimators: str, sentence: str) -> str:
    return f"With {estimators}, {sentence[0].lower()}{sentence[1:]}" if estimators else sentence


def _differs(contest: Contest) -> list[str]:
    if (p := contest.heterogeneity_p) is None:
        return []
    test = p_words(p) + ", combined over the estimators" * (len(contest.tests) > 1)
    if contest.differs:
        return [f"The effect differs between units ({test}).", *_said(contest, "differs")]
    blind = ", by a test that does not see the planted truth" * contest.uses_truth
    return [
        f"No heterogeneity was detected{blind} ({test}). That does not show that there is none."
    ]


def _who(contest: Contest) -> list[str]:
    tree = _said(contest, "tree")
    if contest.differs is False:
        has_split = any(run.metrics.get("n_leaves", 1) > 1 for run in contest.by_interest)
        unsure = [
            "Since the test above detects nothing, a tree's split is only a lead."
        ] * has_split
        return ["No group is shown to gain more than another.", *tree, *unsure]
    unclear = ["The ranking by predicted gain does not show who."] * bool(contest.differs)
    has_groups = any("group_effects" in run.presentations for run in contest.by_interest)
    return (_said(contest, "who") or unclear * has_groups) + tree


def _trust(contest: Contest) -> list[str]:
    table = contest.table
    if len(table) < 2:
        return []
    best, winners = table["name"][0], contest.winners
    tied = list(table["name"][table["standing"] == TIED])
    rest = f"It cannot be told from {_listed(tied)}." if tied else "All others are behind it."
    floors = [CONSTANT, *contest.finished["name"][contest.finished["estimator"].isin(FLOORS)]]
    lines = ["This is judged against the planted true effects."] * contest.uses_truth
    if best in floors:
        lines.append(f"No estimator was shown to predict the effects better than {best}.")
        if best == CONSTANT and not tied and len(table) > 2:
            lines.append("All do clearly worse.")
    elif len(table) == 2 and best in winners:
        lines.append(f"{best} predicts the effects better than a constant effect.")
    elif winners:
        rivals = set(table["name"]) - set(floors)
        better = "all of them" if set(winners) == rivals and len(rivals) > 1 else _listed(winners)
        lines += [f"{best} leads. {rest}", f"Better than a constant effect: {better}."]
    else:
        lines.append(f"{best} has the lowest error. {rest}")
        if table["name"].isin(floors).any():
            lines.append("No estimator clearly beats a constant effect.")
    if contest.differs and not winners:
        lines.append(
            "So rely on the effects of groups, and not on the predictions for single units."
        )
    return lines


def _inference(contest: Contest) -> list[str]:
    run = contest.by_interest[0]
    found = run.metrics
    if "group_coverage" not in found or found["replications"] < ENOUGH_REPLICATIONS:
        return []
    return [
        f"With {contest.names[run]}, 95% intervals covered the average effect in "
        f"{percent(found['ate_coverage'])} of the replications, and group effects in "
        f"{percent(found['group_coverage'])}. The 5% test of heterogeneity rejected in "
        f"{percent(found['heterogeneity_rejects'])}."
    ]


def _listed(names: list[str], most: int = _MOST_NAMED) -> str:
    if len(names) > most:
        return f"{', '.join(names[: most - 1])} and others"
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
