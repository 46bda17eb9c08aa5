"""The YAML file that `data.study` names."""

from pathlib import Path
from typing import Any

import yaml

from catebench.core.errors import InputError, unknown


def with_study_file(given: dict[str, Any], path: Path, known: list[str]) -> dict[str, Any]:
    """The file's keys, overridden by those given. Named entries, such as sets, are merged."""
    settings = dict(given)
    for key, value in _read_study(path, known).items():
        both = isinstance(value, dict) and isinstance(given.get(key), dict)
        settings[key] = value | given[key] if both else given.get(key, value)
    return settings


def _read_study(path: Path, known: list[str]) -> dict[str, Any]:
    try:
        # Of YAML's words for true and false, only those two count: `y` and `no` can name columns.
        settings = yaml.load(path.read_bytes(), _Loader)
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"Cannot read data.study '{path}': {error}") from error
    if not isinstance(settings, dict):
        raise InputError(f"'{path}' must hold keys and values, such as `outcome: earnings`.")
    for key in settings:
        if key not in known:
            raise unknown(f"key in '{path.name}':", key, known)
    if "path" in settings:
        settings["path"] = path.parent / Path(str(settings["path"])).expanduser()
    return settings


class _Loader(yaml.SafeLoader):
    def construct_switch(self, node: yaml.ScalarNode) -> bool | str:
        word = str(node.value)
        return word.lower() == "true" if word.lower() in ("true", "false") else word


_Loader.add_constructor("tag:yaml.org,2002:bool", _Loader.construct_switch)
