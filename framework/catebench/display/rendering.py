"""One table with its figure as files. What no estimator decides, a sweep renders only once."""

import json
from collections.abc import Callable
from dataclasses import asdict, fields, replace
from typing import Any

import numpy as np

from catebench.contracts.analysis import Findings
from catebench.contracts.design import Draw
from catebench.contracts.presentation import Presentation
from catebench.core.cache import Arrays
from catebench.core.fingerprint import fingerprint
from catebench.core.sources import own_code
from catebench.display.tables import paper_files
from catebench.display.typesetting import title_of, typeset
from catebench.evaluation.subject import Subject
from catebench.results.csv_text import as_csv

MAX_PRINTED_CELLS, MAX_FIGURE_ROWS = 20_000, 150
_OF_THE_CELLS = ("shown", "headings", "percent", "decimals")


def table_files(findings: Findings, name: str, subject: Subject) -> dict[str, bytes]:
    """By suffix: CSV and, unless it is very long, Markdown, LaTeX, and JSON for the report."""
    table, how = findings.shown(name), findings.presentations.get(name, Presentation())
    files = {".csv": as_csv(findings.tables[name]).encode()}
    if table.size <= MAX_PRINTED_CELLS and not (how.is_for_figure and len(table) > MAX_FIGURE_ROWS):
        printed = typeset(name, table, caption_of(findings, name, subject), how)
        files |= paper_files(name, printed, subject.facts)
        files[".json"] = json.dumps(asdict(printed)).encode()
    return files


def figure_files(findings: Findings, name: str, subject: Subject) -> dict[str, bytes]:
    if name not in findings.figures:
        return {}
    from catebench.display.figures import saved

    return saved(findings.figures[name], findings.shown(name), subject.synthetic)


def caption_of(findings: Findings, name: str, subject: Subject) -> str:
    return "Synthetic outcomes. " * subject.synthetic + findings.captions.get(name, "")


def presentation_of(findings: Findings, name: str) -> dict[str, Any]:
    """What a run's record keeps of it."""
    how, usual = findings.presentations.get(name, Presentation()), Presentation()
    keys = [one.name for one in fields(how) if one.name not in _OF_THE_CELLS]
    changed = {key: getattr(how, key) for key in keys if getattr(how, key) != getattr(usual, key)}
    return json.loads(json.dumps(changed | {"title": title_of(name, how)}, default=np.generic.item))


class _NotRendered(Exception):
    pass


def shared(draw: Draw, key: str, analysis: Any, run: Callable[[], Findings]) -> Findings:
    """Findings from the sweep's cache. They are kept as files, since a drawing is code."""

    def compute() -> Arrays:
        findings, subject = run(), Subject.of(draw)
        try:
            files = {
                name: table_files(findings, name, subject) | figure_files(findings, name, subject)
                for name in findings.tables
            }
        except Exception:
            raise _NotRendered(findings) from None
        record: dict[str, Any] = {
            "metrics": findings.metrics,
            "notes": findings.notes,
            "columns": [*findings.columns],
        }
        record["tables"] = [
            [name, findings.captions.get(name, ""), presentation_of(findings, name), [*own]]
            for name, own in files.items()
        ]
        parts = [np.frombuffer(part, np.uint8) for own in files.values() for part in own.values()]
        arrays = [*parts, *findings.columns.values()]
        return {"record": np.array(json.dumps(record)), **{str(i): a for i, a in enumerate(arrays)}}

    try:
        arrays = draw.sample.cache.get(fingerprint(key, own_code(False)), compute, by=analysis)
    except _NotRendered as failure:  # Saving the run says which part failed, and keeps the rest.
        return failure.args[0]
    record = json.loads(str(arrays["record"]))
    parts = (arrays[str(index)] for index in range(len(arrays) - 1))
    findings = Findings(record["metrics"], notes=record["notes"])
    for name, caption, how, suffixes in record["tables"]:
        findings.captions[name], findings.presentations[name] = caption, Presentation(**how)
        findings.rendered[name] = {suffix: next(parts).tobytes() for suffix in suffixes}
    return replace(findings, columns={name: next(parts) for name in record["columns"]})
