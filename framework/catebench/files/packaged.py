"""Data files that other packages ship."""

from importlib.util import find_spec
from pathlib import Path

from catebench.core.errors import InputError


def packaged_file(package: str, *parts: str) -> Path:
    """A file inside a package, found without the seconds that importing it can take."""
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        raise InputError(f"These data come with the package '{package}'. Install it with pip.")
    return Path(spec.origin).parent.joinpath(*parts)
