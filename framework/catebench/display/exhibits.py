"""The tables and figures that a report shows, and those of a contest's runs among them."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from catebench.contracts.presentation import Presentation
from catebench.display.contest import Contest
from catebench.display.printed import Printed
from catebench.display.rendering import MAX_FIGURE_ROWS
from catebench.display.typesetting import title_of, typeset
from catebench.results.stored import StoredRun


@dataclass(frozen=True)
class Exhibit:
    name: str
    title: str
    caption: str
    question: str = "estimator"
    table: Printed | None = None
    png: bytes | None = None
    source: str = ""  # the estimator, where it has a part in it
    path: str = ""  # of its CSV file, within the results folder
    leads: bool = False
    files: dict[str, bytes] = field(default_factory=dict)  # those that the sweep's folder gets

    @classmethod
    def of(cls, name: str, table: Printed, question: str = "estimator") -> Exhibit:
        return cls(name, table.title, table.caption, question, table)


@dataclass
class Gallery:
    """Each kind of exhibit once, from the best run that has it; then each run's other ones."""

    main: list[Exhibit] = field(default_factory=list)
    others: dict[str, list[Exhibit]] = field(default_factory=dict)  # by estimator
    changed: list[str] = field(default_factory=list)  # files that were edited or removed

    @classmethod
    def of(cls, contest: Contest) -> Gallery:
        gallery, seen = cls(), set[tuple[str, str, bytes]]()
        for run in contest.by_interest:
            own = gallery.others.setdefault(name := contest.names[run], [])
            for exhibit, content in gallery._read(run, name * (len(contest.board) > 1)):
                is_new = all(exhibit.name != other.name for other in gallery.main)
                key = (exhibit.name, exhibit.caption, content)
                if not exhibit.path:  # A sentence that stands for several tables is said once.
                    key = (exhibit.question, exhibit.caption, exhibit.source.encode())
                if key not in seen:
                    (gallery.main if is_new else own).append(exhibit)
                seen.add(key)
        return gallery

    def _read(self, run: StoredRun, source: str) -> Iterator[tuple[Exhibit, bytes]]:
        stored, presentations = run.file("tables.json"), run.presentations
        printed = json.loads(stored.read_bytes()) if stored else None
        for name, caption in run.record["tables"].items():
            path, picture = run.file(f"{name}.csv"), run.file(f"{name}.png")
            if path is None or (picture is None and name in run.record["figures"]):
                self.changed.append(f"{run.folder.name}/{name}")
            if path is None:
                continue
            how = presentations.get(name, Presentation())
            exhibit = Exhibit(
                name,
                title_of(name, how),
                caption,
                how.question or "more",
                source="" if how.is_shared else source,
                path=f"{run.folder.name}/{path.name}",
                leads=how.leads,
            )
            table = Printed(**printed[name]) if printed and name in printed else None
            if printed is None and len(frame := run.table(name)) <= MAX_FIGURE_ROWS:
                table = None if picture and len(frame) > 30 else typeset(name, frame, caption, how)
            if how.instead or (table and not table.rows):
                exhibit = replace(
                    exhibit, caption=how.instead or "There is nothing to show.", path=""
                )
            else:
                png = picture.read_bytes() if picture else None
                exhibit = replace(exhibit, table=None if how.is_for_figure else table, png=png)
            yield exhibit, path.read_bytes()
