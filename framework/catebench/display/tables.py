"""Tables as CSV, Markdown and LaTeX. A user's names and labels stay text in all three."""

import re
from collections.abc import Iterable

from catebench.display.latex import as_latex
from catebench.display.printed import Printed, letter

_RESERVED = {"cate", "config", "metrics", "run", "losses", "tables"}


def file_names(names: Iterable[str]) -> dict[str, str]:
    """Distinct names that are safe on any file system."""
    safe: dict[str, str] = {}
    for name in names:
        stem = candidate = re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")[:60] or "table"
        while candidate in _RESERVED or candidate in safe.values():
            candidate = f"{stem}_{len(safe)}" if candidate == stem else f"{candidate}_"
        safe[name] = candidate
    return safe


def paper_files(name: str, printed: Printed, facts: str = "") -> dict[str, bytes]:
    """By their suffix. `facts` end the notes."""
    label = file_names([name])[name].replace("_", "-")
    texts = {".md": as_markdown(printed, facts), ".tex": as_latex(printed, label, facts)}
    return {suffix: text.encode() for suffix, text in texts.items()}


def as_markdown(printed: Printed, facts: str = "") -> str:
    header, *body = ([*map(_escaped, row)] for row in (printed.header, *printed.rows))
    for row, column in printed.bold:
        body[row][column] = f"**{body[row][column]}**"
    for cells, mark in zip(body, printed.marks, strict=True):
        cells[0] += mark and f" ({mark})"
    rule = ["---:" if is_number else "---" for is_number in printed.is_number]
    table = "\n".join("| " + " | ".join(row) + " |" for row in (header, rule, *body))
    above = _escaped(f"{printed.title}. {printed.caption} {facts}".strip())
    notes = [f"({letter(n)}) {_escaped(note)}" for n, note in enumerate(printed.notes)]
    return "\n\n".join([above, table, *notes]) + "\n"


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|$&~#!]", r"\\\g<0>", text)
