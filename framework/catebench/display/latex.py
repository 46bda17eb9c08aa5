"""A typeset table as LaTeX that fits a page with one-inch margins. A user's text stays text."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator

from catebench.display.printed import GAP, WORD_WIDTH, Printed, letter, width_of

# The ems across an A4 page and the lines down a letter page, in a document of 12 points.
_ROOM = {r"\small": 41.0, r"\footnotesize": 45.0}
_LINES_IN_A_FLOAT = 30
_SIGNS = {
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "≠": r"$\ne$",
    "\N{MINUS SIGN}": "$-$",
}
_BEFORE_A_NUMBER = r"(\\[lg]e\$|\\text(?:less|greater)\{\}) "
_GREEK = re.compile(
    "GREEK SMALL LETTER (?!OMICRON|FINAL|LAMDA)(\\w+)$"
    "|GREEK CAPITAL LETTER (GAMMA|DELTA|THETA|XI|PI|SIGMA|PHI|PSI|OMEGA)$"
)


def as_latex(printed: Printed, label: str, facts: str = "") -> str:
    """A float if it is short, and otherwise a table that breaks across pages."""
    size = r"\small" if len(list(printed.panels(_ROOM[r"\small"]))) == 1 else r"\footnotesize"
    panels = list(printed.panels(_ROOM[size]))
    notes = [
        rf"\textit{{Notes:}} {escaped(text)}"
        for text in [f"{printed.caption} {facts}".strip()]
        if text
    ]
    notes += [
        rf"\textsuperscript{{{letter(number)}}}{escaped(note)}"
        for number, note in enumerate(printed.notes)
    ]
    lines = [r"% Needs \usepackage{booktabs,array,longtable}"]
    for number, panel in enumerate(panels, start=1):
        title = escaped(printed.title) + f" ({number} of {len(panels)})" * (len(panels) > 1)
        caption = rf"\caption{{{title}}}\label{{tab:{label}{f'-{number}' * (number > 1)}}}"
        lines += _table(panel, size, caption, notes if number == len(panels) else [])
    return "\n".join([*lines, ""])


def escaped(text: str) -> str:
    words = (
        r"\allowbreak{}".join(_pieces(word)) for word in unicodedata.normalize("NFC", text).split()
    )
    return re.sub(r"(?<![\w}.-])-(?=\d)", "$-$", re.sub(_BEFORE_A_NUMBER, r"\1~", " ".join(words)))


def _pieces(word: str) -> Iterator[str]:
    """A word that is too long for a column may break, if possible after a hyphen or underscore."""
    for part in re.findall("[^_-]*[_-]|[^_-]+", word) if width_of(word) > WORD_WIDTH else [word]:
        while part:
            end = next(
                (n for n in range(1, len(part)) if width_of(part[: n + 1]) > WORD_WIDTH), len(part)
            )
            yield "".join(map(_sign, part[:end]))
            part = part[end:]


def _sign(character: str) -> str:
    if character == "λ":
        return r"$\lambda$"
    if greek := _GREEK.match(unicodedata.name(character, "")):
        return f"$\\{greek[1].lower() if greek[1] else greek[2].capitalize()}$"
    return _SIGNS.get(character, character)


def _table(panel: Printed, size: str, caption: str, notes: list[str]) -> list[str]:
    widths = panel.widths(_ROOM[size])
    sides = [r"\raggedleft" if is_number else r"\raggedright" for is_number in panel.is_number]
    columns = "".join(
        rf">{{{side}\arraybackslash}}p{{{width + 0.005:.2f}em}}"
        for side, width in zip(sides, widths, strict=True)
    )
    head = [
        r"\toprule",
        " & ".join(_lines(map(escaped, h.split("\n"))) for h in panel.header) + r" \\",
        r"\midrule",
    ]
    setup = rf"{size}\setlength{{\tabcolsep}}{{{GAP / 2}em}}"
    across = max(sum(widths) + GAP * (len(widths) - 1), 30)
    below = [rf"\begin{{list}}{{}}{{\leftmargin=\dimexpr(\linewidth-{across:.2f}em)/2\relax"]
    below += [r"\rightmargin=\leftmargin\parsep=0pt\topsep=0pt}\item\raggedright\footnotesize"]
    below = [*below, *(rf"{note}\par" for note in notes), r"\end{list}"] if notes else []

    height: float = sum(math.ceil(width_of(note) / across) for note in notes)
    for row in [panel.header, *panel.rows]:
        cells = zip(row, widths, strict=True)
        height += max(max(math.ceil(width_of(c) / w), 1 + 1.3 * c.count("\n")) for c, w in cells)
    if height <= _LINES_IN_A_FLOAT:
        start = [r"\begin{table}[htbp]\centering", caption, setup, r"\medskip"]
        table = [rf"\begin{{tabular}}{{@{{}}{columns}@{{}}}}", *head, *_body(panel)]
        return [
            *start,
            *table,
            r"\bottomrule",
            r"\end{tabular}\par\smallskip",
            *below,
            r"\end{table}",
        ]
    continued = (
        rf"\multicolumn{{{len(widths)}}}{{@{{}}l}}{{\textit{{Table \thetable, continued}}}} \\"
    )
    return [
        rf"\begingroup{setup}\setlength{{\LTpost}}{{\smallskipamount}}",
        rf"\begin{{longtable}}{{@{{}}{columns}@{{}}}}",
        *[caption + r" \\", *head, r"\endfirsthead"],
        *[continued, *head, r"\endhead", r"\bottomrule", r"\endfoot"],
        *_body(panel),
        r"\end{longtable}",
        *below,
        r"\endgroup\bigskip",
    ]


def _body(panel: Printed) -> list[str]:
    rows = [
        [_number(c) if n else escaped(c) for c, n in zip(row, panel.is_number, strict=True)]
        for row in panel.rows
    ]
    for row, column in panel.bold:
        rows[row][column] = rf"\textbf{{{rows[row][column]}}}"
    for cells, mark in zip(rows, panel.marks, strict=True):
        cells[0] += mark and rf"\textsuperscript{{{mark}}}"
    has_stacks = any("\n" in cell for row in panel.rows for cell in row)
    return [" & ".join(cells) + r" \\" + "[3pt]" * has_stacks for cells in rows]


def _number(text: str) -> str:
    return _lines(re.sub(r"(?<!e)-(?=\d)", "$-$", "".join(map(_sign, text))).split("\n"))


def _lines(lines: Iterable[str]) -> str:
    return r"\par ".join(lines)
