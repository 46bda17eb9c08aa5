"""One result as the files of its folder."""

import io
import json
import math
from typing import Any

import numpy as np
import yaml

from catebench.display import rendering, tables
from catebench.evaluation.result import Result
from catebench.results.csv_text import as_csv


def run_files(result: Result) -> tuple[dict[str, bytes], dict[str, str], list[str]]:
    """The files by name, the tables' captions and the figures' names.

    A table or a figure that cannot be made loses only itself, which `result` then records.
    """
    findings, files, captions, figures, printed = result.findings, {}, {}, [], {}
    for name, stem in tables.file_names(findings.names).items():
        own, part = findings.rendered.get(name, {}), "table"
        try:
            if not own:
                own, part = rendering.table_files(findings, name, result.subject), "figure"
                own |= rendering.figure_files(findings, name, result.subject)
        except Exception as error:
            result.lose(f"The {part} '{name}'", error)
        for suffix, content in own.items():
            if suffix == ".json":
                printed[stem] = json.loads(content)
            else:
                files["paper/" * (suffix in (".md", ".tex")) + stem + suffix] = content
        if own:
            captions[stem] = rendering.caption_of(findings, name, result.subject)
        figures += [stem] * (".png" in own)

    files["tables.json"] = json.dumps(printed).encode()
    np.save(losses := io.BytesIO(), result.losses)
    files["losses.npy"] = losses.getvalue()
    files["metrics.json"] = json.dumps(finite_metrics(result), indent=1).encode()
    if result.predictions is not None:
        files["cate.csv"] = as_csv(result.predictions).encode()
    if result.traceback:
        files["traceback.txt"] = result.traceback.encode(errors="backslashreplace")
    return files, captions, figures


def finite_metrics(result: Result) -> dict[str, float]:
    """A metric that does not apply is absent, and a count is a whole number."""
    return {
        name: int(value) if float(value).is_integer() and abs(value) < 1e15 else float(value)
        for name, value in result.findings.metrics.items()
        if math.isfinite(value)
    }


def config_text(experiment: dict[str, Any]) -> str:
    return "# @package _global_\n" + yaml.safe_dump(experiment, allow_unicode=True, sort_keys=False)
