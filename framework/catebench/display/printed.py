"""A table as text, and how it is fitted to a page. LaTeX and the report share this."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

WORD_WIDTH, TEXT_WIDTH, GAP = 7.0, 8.5, 0.9  # in ems
ERROR = "Standard error"  # the heading of a column that can go beneath its estimate


@dataclass(frozen=True)
class Printed:
    title: str
    caption: str
    header: list[str]
    rows: list[list[str]]
    is_number: list[bool]  # by column
    marks: list[str]  # by row: the letter of its note, or nothing
    notes: list[str] = field(default_factory=list)  # in the order of those letters
    bold: list[list[int]] = field(default_factory=list)  # rows and columns

    def widths(self, room: float) -> list[float]:
        """In ems. Columns of text share the `room` that numbers leave, and wrap."""
        least, most = np.array([self._width(column) for column in range(len(self.header))]).T
        spare = max(room - least.sum() - GAP * len(least), 0)
        return list(least + (most - least) * min(spare / ((most - least).sum() or 1), 1))

    def panels(self, room: float) -> Iterator[Printed]:
        """Where the `room` is short, errors go beneath their estimates. Then the intervals that
        they imply give way, and last the table is cut into parts, which repeat the rows' names."""
        table = self if sum(self._needs) <= room else self._stacked()
        if sum(table._needs) > room and ERROR in self.header:
            table = table._take([c for c, h in enumerate(table.header) if not _is_interval(h)])
        needs = table._needs
        names = [0, 1][: 1 + (table.is_number[:2] == [False, False])]
        chosen = names
        for column in range(len(names), len(needs)):
            if chosen != names and sum(needs[c] for c in [*chosen, column]) > room:
                yield table._take(chosen)
                chosen = names
            chosen = [*chosen, column]
        yield table._take(chosen)

    @property
    def _needs(self) -> list[float]:
        return [self._width(column)[0] + GAP for column in range(len(self.header))]

    def _stacked(self) -> Printed:
        """Without errors, it is the intervals that go beneath."""
        is_beneath = ERROR.__eq__ if ERROR in self.header else _is_interval
        errors = [
            c for c, h in enumerate(self.header) if c and is_beneath(h) and self.is_number[c - 1]
        ]
        header, rows = [*self.header], [[*row] for row in self.rows]
        for column in errors:
            header[column - 1] += "\n(s.e.)" if header[column] == ERROR else f"\n[{header[column]}]"
            for row in rows:
                row[column - 1] += row[column] and f"\n{row[column]}"
        kept = [column for column in range(len(header)) if column not in errors]
        return replace(self, header=header, rows=rows)._take(kept)

    def _take(self, columns: list[int]) -> Printed:
        return replace(
            self,
            header=[self.header[c] for c in columns],
            rows=[[row[c] for c in columns] for row in self.rows],
            is_number=[self.is_number[c] for c in columns],
            bold=[[row, columns.index(c)] for row, c in self.bold if c in columns],
        )

    def _width(self, column: int) -> tuple[float, float]:
        """The least that a column can do with, and the most that it can use."""
        heading = self.header[column]
        cells = {line for row in self.rows for line in row[column].split("\n")}
        word = min(max(map(width_of, heading.split()), default=1), WORD_WIDTH)
        widest = max(map(width_of, cells), default=0) * (1.15 if self.bold else 1)
        widest += (column == 0) * any(self.marks)
        least = max(word, min(width_of(heading) / 4.5, TEXT_WIDTH))
        if self.is_number[column]:
            return max(least, widest), max(least, widest, width_of(heading) / 1.7)
        return max(least, min(widest, TEXT_WIDTH)), max(least, widest, width_of(heading) / 1.7)


def _is_interval(heading: str) -> bool:
    return heading.endswith("% interval")


def width_of(text: str) -> float:
    """In ems, and no less than TeX's default font takes."""

    def width(character: str) -> float:
        if character in " .,:;[]()'filjtr":
            return 0.39 if character in "()tr" else 0.34
        if character.isdigit() or character in "aceogsz":
            return 0.5
        if character.isascii() and character.islower():
            return 0.84 if character in "mw" else 0.56
        return 1.05 if character in "MW" or not character.isascii() else 0.84

    return sum(map(width, text)) + 0.1


def letter(number: int) -> str:
    return chr(ord("a") + number % 26) * (1 + number // 26)
