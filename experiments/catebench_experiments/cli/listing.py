"""`catebench list`: what the plugins offer."""

import ast
import inspect
import sys
from functools import cache
from importlib import resources
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from catebench.core.errors import unknown
from catebench.core.registry import defaults, key_prefix, registry

_HEADINGS = {
    "analysis": "analyses=[...]",
    "measure": "measures=[...]",
    "regressor": "estimator.regressor=",
}


def experiment_names() -> list[str]:
    files = (resources.files("catebench_conf") / "experiment").iterdir()
    return sorted(file.name.removesuffix(".yaml") for file in files if file.name.endswith(".yaml"))


def show(name: str | None) -> None:
    plugins = registry()
    if name is None:
        for kind, entries in plugins.entries.items():
            print(f"\n{_HEADINGS.get(kind, f'{kind}=')}")
            for known, entry in entries.items():
                origin = "" if entry.plugin == "builtin" else f" [{entry.plugin}]"
                print(f"  {known:22}{_summary(entry.target)}{origin}")
        print(f"\nexperiment=\n  {', '.join(experiment_names())}")
        print("\n`catebench list NAME` shows the settings of one.")
    else:
        _describe(name)
    for problem in plugins.problems:
        print(f"catebench: {problem}", file=sys.stderr)


def _describe(name: str) -> None:
    plugins = registry()
    kinds = [kind for kind, entries in plugins.entries.items() if name in entries]
    if not kinds:
        raise unknown("name", name, [n for entries in plugins.entries.values() for n in entries])
    for kind in kinds:
        target = plugins.load(kind, name)
        print(f"{kind} {name}\n\n{inspect.cleandoc(target.__doc__ or '')}\n")
        prefix = key_prefix(kind, name)
        for key, value in defaults(target).items():
            print(f"  {prefix}.{key}={'null' if value is None else value}")


def _summary(target: Any) -> str:
    """The docstring's first line. A lazy target's is read from its source, to spare the import."""
    if isinstance(target, str):
        module, _, attribute = target.partition(":")
        return _docstrings(module).get(attribute, "").partition("\n")[0]
    return (target.__doc__ or "").strip().partition("\n")[0]


@cache
def _docstrings(module: str) -> dict[str, str]:
    try:
        top, *rest = module.split(".")
        origin = Path(str(getattr(find_spec(top), "origin", "")))
        source = origin.parent.joinpath(*rest).with_suffix(".py") if rest else origin
        body = ast.parse(source.read_bytes()).body
    except OSError, SyntaxError, ValueError:
        return {}
    named = [node for node in body if isinstance(node, ast.ClassDef | ast.FunctionDef)]
    return {node.name: ast.get_docstring(node) or "" for node in named}
