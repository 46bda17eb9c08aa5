"""Hashes of the files and the source code that a result depends on."""

import ast
import hashlib
import sys
from contextlib import suppress
from functools import cache, lru_cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

OWN_PACKAGES = ("catebench", "catebench_plugins")
# Of our own folders, these only describe a fit. A change there leaves the cached fits valid.
_AFTER_THE_FIT = {"analyses", "display", "evaluation", "files", "library", "measures", "results"}
# The libraries that our own fits use are large, so their versions stand for their source.
_LIBRARIES = {
    "numpy": "numpy",
    "scipy": "scipy",
    "pandas": "pandas",
    "numba": "numba",
    "sklearn": "scikit-learn",
    "lightgbm": "lightgbm",
    "econml": "econml",
    "stochtree": "stochtree",
}
# An installed package with more files is a library, whose optional imports lead everywhere.
_MAX_FILES_FOLLOWED = 15


def file_digest(path: Path) -> str | None:
    """None for what is not a readable file."""
    with suppress(OSError, ValueError):
        if path.is_file():
            status = path.stat()
            return _digest(path.absolute(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return None


@lru_cache(maxsize=4096)
def _digest(path: Path, *status: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def library_versions() -> dict[str, str]:
    versions = {}
    for name in _LIBRARIES.values():
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


@cache
def plugin_versions(module: str) -> dict[str, str]:
    """Of the installed package that holds an outside plugin, and of those that it imports."""
    package = module.partition(".")[0]
    if package in OWN_PACKAGES:
        return {}
    imported = {name for path in _source_files(package).values() for name in _imports(path)}
    owners = _distributions()
    names = {name for one in {package, *imported} for name in owners.get(one, ())}
    # An editable installation lists no modules, but its entry point names the plugin.
    points = metadata.entry_points(group="catebench")
    names |= {p.dist.name for p in points if p.dist and p.module.partition(".")[0] == package}
    return {name: metadata.version(name) for name in sorted(names)}


_distributions = cache(metadata.packages_distributions)


@cache
def own_code(fits_only: bool) -> str:
    """Changes with catebench's source and its libraries' versions."""
    files = []
    for package in OWN_PACKAGES:
        for name, path in _source_files(package).items():
            if not (fits_only and name.parts[0] in _AFTER_THE_FIT):
                files.append(path)
    return _together([*map(file_digest, files), *library_versions().values()])


@cache
def package_code(module: str) -> str:
    """Changes with the source of a module's package, and of all that it imports, at any place."""
    digests: dict[str, str] = {}
    waiting = [module.partition(".")[0]]
    while waiting:
        name = waiting.pop()
        if name in digests or name in (*OWN_PACKAGES, *_LIBRARIES, *sys.stdlib_module_names):
            continue
        files = _source_files(name).values()
        digests[name] = _together([name, *map(file_digest, files)])
        is_installed = any("site-packages" in path.parts for path in files)
        if len(digests) == 1 or not is_installed or len(files) <= _MAX_FILES_FOLLOWED:
            waiting += [imported for path in files for imported in _imports(path)]
    return _together([own_code(fits_only=True), *sorted(digests.values())])


def _source_files(package: str) -> dict[Path, Path]:
    """By their names within the package, which is not imported for this."""
    try:
        spec = find_spec(package)
    except ImportError, ValueError:  # A script or a notebook has no spec.
        return {}
    if spec is None:
        return {}
    if spec.submodule_search_locations is None:
        return {Path(package): Path(spec.origin)} if spec.origin else {}
    roots = [Path(root) for root in spec.submodule_search_locations]
    return {path.relative_to(root): path for root in roots for path in sorted(root.rglob("*.py"))}


def _imports(path: Path) -> set[str]:
    try:
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
    except OSError, SyntaxError, ValueError:
        return set()
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [n.module for n in nodes if isinstance(n, ast.ImportFrom) and n.module and not n.level]
    return {name.partition(".")[0] for name in names}


def _together(digests: list[str | None]) -> str:
    return hashlib.sha256(" ".join(map(str, digests)).encode()).hexdigest()
