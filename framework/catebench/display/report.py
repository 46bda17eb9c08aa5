"""One self-contained page for a sweep, built from its stored results alone."""

import base64
from dataclasses import dataclass
from importlib import resources

import jinja2

from catebench.contracts.presentation import QUESTIONS
from catebench.display import across_runs, comparison, run_names, verdicts
from catebench.display.contest import Contest
from catebench.display.exhibits import Exhibit, Gallery
from catebench.display.printed import letter
from catebench.results.csv_text import as_csv
from catebench.results.pooling import pool_seeds
from catebench.results.stored import StoredSweep

ROOM = 56  # the ems across a printed page


@dataclass(frozen=True)
class Chapter:
    """The part of the page that is about one contest."""

    heading: str
    answers: dict[str, list[str]]
    sections: dict[str, list[Exhibit]]  # by the key of their question
    others: dict[str, list[Exhibit]]  # by estimator
    folders: dict[str, list[str]]  # by estimator
    changed: list[str]

    @classmethod
    def of(cls, contest: Contest, more: list[Exhibit]) -> Chapter:
        gallery = Gallery.of(contest)
        shown = sorted(
            [*more, *gallery.main, *across_runs.exhibits(contest)], key=lambda one: not one.leads
        )
        order = ["estimator"] * contest.is_monte_carlo + list(QUESTIONS)
        sections = {key: [one for one in shown if one.question == key] for key in order}
        folders: dict[str, list[str]] = {}
        for run, name in contest.names.items():
            folders.setdefault(name, []).extend(run.folders)
        return cls(
            run_names.heading(contest.runs),
            verdicts.answers(contest),
            {key: exhibits for key, exhibits in sections.items() if exhibits},
            {name: own for name, own in gallery.others.items() if own},
            folders,
            gallery.changed,
        )


def sweep_files(sweep: StoredSweep) -> dict[str, bytes]:
    """All that a results folder holds about its runs together, by file name."""
    pooled = pool_seeds(sweep)
    contests, compared = [Contest(*one) for one in pooled.contests()], comparison.exhibits(pooled)
    # One contest has its own table of the estimators, which takes the figures in beside it.
    own = [one for one in compared if one.png and len(contests) == 1]
    page = _template().render(
        name=sweep.name,
        overall=comparison.overall_verdict(pooled),
        compared=compared if len(contests) > 1 else [],
        chapters=[Chapter.of(contest, own) for contest in contests],
    )
    files = {"leaderboard.csv": as_csv(sweep.board).encode(), "report.html": page.encode()}
    for exhibit in compared:
        files |= exhibit.files
    return files | across_runs.ks_files(sweep)


def _template() -> jinja2.Template:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters |= {"embedded": _embedded, "letter": letter}
    environment.globals |= {"QUESTIONS": QUESTIONS, "ROOM": ROOM}
    source = resources.files("catebench.display") / "report.html"
    return environment.from_string(source.read_text(encoding="utf-8"))


def _embedded(png: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(png).decode()
