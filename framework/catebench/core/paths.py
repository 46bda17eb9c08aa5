"""An absolute path often holds its owner's name, so nothing that may be shared has one."""

import os
import re
from pathlib import Path, PureWindowsPath
from typing import Any

_START = r"(?:~[\w.-]*[/\\]|/|(?:\.\.[/\\])+|[A-Za-z]:[/\\]|\\\\)"
_IN_QUOTES = re.compile(rf"""(?<!\w)(['"])({_START}[^\n]*?)\1""")
_BARE = re.compile(rf"(?<![\w.:/\\~)\]]){_START}(?:[^\s/\\'\"]+[/\\]+)+")


def located(path: str | Path) -> str:
    """One spelling for each file: from the working folder where it lies below, else absolute."""
    absolute = Path(os.path.abspath(os.path.expanduser(path)))  # noqa: PTH100, PTH111
    is_below = absolute.is_relative_to(Path.cwd())
    return (absolute.relative_to(Path.cwd()) if is_below else absolute).as_posix()


def natural_order(name: str | Path) -> list[str | int]:
    """A key that sorts the numbers within names by their size."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", str(name))]


def shareable(value: Any) -> Any:
    """A setting, with each path cut down to its part below the working folder or to its name."""
    if isinstance(value, dict):
        return {key: shareable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [shareable(item) for item in value]
    if not isinstance(value, str):
        return value
    if not re.match(_START, value):
        return without_paths(value)
    # Below a folder such as / or /home, a relative path would still hold the user's name.
    is_safe = not Path.home().is_relative_to(Path.cwd()) or Path.home() == Path.cwd()
    near = located(value) if is_safe and value.startswith(("/", "~")) else value
    return PureWindowsPath(near).name or value if re.match(_START, near) else near


def without_paths(text: str) -> str:
    """A message, with only the names of the files that it mentions."""
    text = _IN_QUOTES.sub(lambda m: f"{m[1]}{PureWindowsPath(m[2]).name or m[2]}{m[1]}", text)
    for folder in (Path.cwd(), Path.home()):  # Only by these can a path with spaces be told.
        if folder.name:
            text = text.replace(f"{folder}{os.sep}", "/_/")
    return _BARE.sub("", text)
