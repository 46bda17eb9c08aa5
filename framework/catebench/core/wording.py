"""Messages name a setting by its key on the command line. In Python they name its argument."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_on_command_line = ContextVar("on_command_line", default=False)

# What stands in single quotes is the user's own text, such as the file 'data.csv'.
_SETTING = re.compile(
    r"""
    (?<![\w=\[,])'[^']*'(?!\w)
    | (?<![\w./\\-])
      (?: (?P<group>data|estimator|nuisance|design|(?:analysis|measure)\.\w+) \. (?P<name>\w+)
          (?: \. (?P<entry>\w+) )?
        | (?P<choice>estimator|nuisance|design|analyses|measures)(?==) )
      (?: = (?P<value> \[[^\]]*\] | '[^']*' | [\w*+-]+(?:\.\w+)* | \.(?=\ ) ) )?
    """,
    re.VERBOSE,
)
_WORDS = {"true": "True", "false": "False", "null": "None"}


@contextmanager
def command_line() -> Iterator[None]:
    """Within this block, messages keep their keys."""
    token = _on_command_line.set(True)
    try:
        yield
    finally:
        _on_command_line.reset(token)


def for_reader(message: str) -> str:
    return message if _on_command_line.get() else _SETTING.sub(_as_argument, message)


def _as_argument(match: re.Match[str]) -> str:
    name, entry, value = match["name"] or match["choice"], match["entry"], match["value"]
    if name is None:
        return match[0]
    if (match["group"], name) == ("data", "path"):
        name = "frame"
    if value is None:
        return f"{name}[{entry!r}]" if entry else name
    return f"{name}={{{entry!r}: {_literal(value)}}}" if entry else f"{name}={_literal(value)}"


def _literal(value: str) -> str:
    if value.startswith("["):
        items = [item.strip() for item in value[1:-1].split(",")]
        return f"[{', '.join(_literal(item) for item in items if item)}]"
    if value in _WORDS:
        return _WORDS[value]
    return value if re.fullmatch(r"'.*|.*'|\.\.\.|[-+]?\d[\d.e+-]*", value) else repr(value)
