"""From the words that were typed to Hydra's overrides, with a plain message for each mistake."""

import shlex
from typing import Any

from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from catebench.core.errors import InputError, unknown
from catebench.core.registry import registry
from catebench.evaluation.settings import GROUPS, escaped
from catebench_experiments.sweeps.resolving import base_config

CHOICES = (*GROUPS, "experiment")  # the keys that choose a file or a plugin


def parse(argument: str, loader: ConfigLoader, may_sweep: bool = True) -> Override:
    key, equals, value = argument.partition("=")
    bare, is_delete = key.lstrip("+~"), key.startswith("~")
    if not (equals or is_delete):
        commands = ["list", "ui", "report", "predict", "check"]
        raise InputError(f"{unknown('command', argument, commands)} Settings are KEY=VALUE.")
    if not is_delete and top_key(bare) in (*CHOICES, *base_config()):
        # A plugin's settings are checked against the plugin, once it is known which one runs.
        key = f"++{bare}" if "." in bare else bare
    try:
        override = parsed(key + equals + value, loader)
    except HydraException:
        raise InputError(_needs_quotes(bare, value)) from None
    if override.is_sweep_override() and not may_sweep:
        raise InputError(
            f"'{argument}' has several values. Add --multirun to sweep over them, or write "
            f"{shlex.quote(f'{bare}=[{value}]')} for a list, or "
            f'"{bare}={_quoted(value)}" for one text.'
        )
    return override


def parsed(line: str, loader: ConfigLoader) -> Override:
    return OverridesParser.create(loader).parse_overrides([line])[0]


def top_key(key: str) -> str:
    return key.replace("/", ".").partition(".")[0]


def literal(value: Any) -> str:
    """A value as an override spells it. Text is never interpolated."""
    if isinstance(value, list):
        return f"[{','.join(map(literal, value))}]"
    return _quoted(escaped(value)) if isinstance(value, str) else str(value)


def check_names(override: Override, known: list[str]) -> None:
    group = override.key_or_group
    names = [override.get_value_element_as_str()] if not override.is_sweep_override() else []
    if override.is_sweep_override() and not (names := list(override.sweep_string_iterator())):
        raise InputError(f"{override.input_line} matches nothing. See `catebench list`.")
    for name in names:
        if name not in known:
            problems = registry().problems if group in GROUPS else []
            raise InputError(" ".join([str(unknown(group, name, known)), *problems]))


def _quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def _needs_quotes(key: str, value: str) -> str:
    if not key.isascii() or " " in key:
        return (
            f"The key '{key}' cannot be typed on the command line. Put it in data.study=FILE.yaml."
        )
    if value.startswith("[") and value.endswith("]"):
        quoted = "[" + ",".join(_quoted(item.strip()) for item in value[1:-1].split(",")) + "]"
    else:
        quoted = _quoted(value)
    typed = f"{key}={quoted}".replace("$", r"\$").replace("`", r"\`").replace('"', r"\"")
    return f'Hydra needs quotes in {key}. Type: "{typed}"'
