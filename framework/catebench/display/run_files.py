"""One result as the files of its folder."""

import io
import json
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import yaml

from catebench.display import tables
from catebench.evaluation.result import Result
from catebench.results.csv_text import as_csv


def run_files(result: Result) -> tuple[dict[str, bytes], dict[str, str], list[str]]:
    """The files by name, the tables' captions and the figures' names.

    A table or a figure that cannot be made loses only itself, which `result` then records.
    """
    findings, files, captions, figures = result.findings, {}, {}, []

    def added(part: str, make: Callable[[], dict[str, bytes]]) -> bool:
        try:
            files.update(make())
        except Exception as error:
            result.lose(part, error)
            return False
        return True

    for name, stem in tables.file_names(findings.tables).items():
        table, caption = findings.tables[name], caption_of(result, name)
        if not added(f"The table '{name}'", partial(tables.table_files, stem, table, caption)):
            continue
        captions[stem] = caption
        if name in findings.figures:
            from catebench.display.figures import figure_files

            draw = partial(figure_files, stem, findings.figures[name], table, result.synthetic)
            if added(f"The figure '{name}'", draw):
                figures.append(stem)

    np.save(losses := io.BytesIO(), result.losses)
    files["losses.npy"] = losses.getvalue()
    files["metrics.json"] = json.dumps(finite_metrics(result), indent=1).encode()
    if result.predictions is not None:
        files["cate.csv"] = as_csv(result.predictions).encode()
    if result.traceback:
        files["traceback.txt"] = result.traceback.encode(errors="backslashreplace")
    return files, captions, figures


def caption_of(result: Result, name: str) -> str:
    return "Synthetic outcomes. " * result.synthetic + result.findings.captions.get(name, "")


def finite_metrics(result: Result) -> dict[str, float]:
    """A metric that does not apply is absent, and a count is a whole number."""
    return {
        name: int(value) if float(value).is_integer() and abs(value) < 1e15 else float(value)
        for name, value in result.findings.metrics.items()
        if math.isfinite(value)
    }


def config_text(experiment: dict[str, Any]) -> str:
    return "# @package _global_\n" + yaml.safe_dump(experiment, allow_unicode=True, sort_keys=False)
