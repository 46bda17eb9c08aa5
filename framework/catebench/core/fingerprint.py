"""Hashes of data, settings and code, so that a cache never answers for something that changed."""

import hashlib
import inspect
import sys
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, cast

import numpy as np

from catebench.core.configurable import Configurable

_LIBRARIES = ("numpy", "scipy", "pandas", "numba", "scikit-learn", "lightgbm", "econml")


def fingerprint(*parts: Any) -> str:
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update(f"{part.dtype}{part.shape}".encode())
            digest.update(np.ascontiguousarray(part).data)
        elif isinstance(part, Configurable):
            settings = [(key, value) for key, value in part.get_params().items() if key != "n_jobs"]
            described = [type(part).__qualname__, code_version(cast(Any, type(part)))]
            digest.update(fingerprint(*described, *sum(settings, ())).encode())
        else:
            digest.update(repr(part).encode())
        digest.update(b"|")
    return digest.hexdigest()[:32]


@cache
def library_versions() -> dict[str, str]:
    return {name: metadata.version(name) for name in _LIBRARIES}


@cache
def code_version(target: Any) -> str:
    """Changes with the source of `target`'s package, of catebench, and of what its module uses."""
    module = sys.modules.get(target.__module__)
    used = [inspect.getmodule(value) for value in vars(module).values()] if module else []
    own = {"catebench", target.__module__.partition(".")[0]}
    names = own | {other.__name__.partition(".")[0] for other in used if other}
    versions = []
    for name in sorted(names & set(sys.modules) - sys.stdlib_module_names):
        released = None if name in own else getattr(sys.modules[name], "__version__", None)
        versions.append(released or _source_hash(name))
    # A class from a notebook has no file; within one process, its identity tells it apart.
    in_memory = None if getattr(module, "__file__", None) else id(target)
    return fingerprint(versions, library_versions(), in_memory)


@cache
def _source_hash(package: str) -> str:
    module = sys.modules[package]
    files = [path for root in getattr(module, "__path__", []) for path in Path(root).rglob("*.py")]
    if not files and getattr(module, "__file__", None):
        files = [Path(str(module.__file__))]
    return fingerprint(*(path.read_bytes() for path in sorted(files) if path.is_file()))
