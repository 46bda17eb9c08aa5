"""The errors that a user is meant to read."""

import difflib
from collections.abc import Iterable

from catebench.core.wording import for_reader


class InputError(ValueError):
    """Bad data or a bad setting. The message names the column or setting, and the cure.

    Write a setting as its key on the command line, such as `data.cluster`. In Python the message
    then shows the argument, `cluster`; `args[0]` keeps the text as it was written.
    """

    def __str__(self) -> str:
        return for_reader(super().__str__())


class NotInstalled(InputError):
    """A plugin is registered, but a package that it needs cannot be imported."""


class Unsupported(Exception):
    """Raised by an estimator that cannot honour something in a sample; a sweep skips its cell."""


def unknown(kind: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a misspelt name, with the nearest one that exists."""
    names = {str(other).casefold(): str(other) for other in known}
    nearest = difflib.get_close_matches(str(name).casefold(), names, n=1)
    if nearest:
        return InputError(f"Unknown {kind} '{name}'. Did you mean '{names[nearest[0]]}'?")
    listed = ", ".join(list(names.values())[:30]) + (", ..." if len(names) > 30 else "")
    cure = f"Choose from: {listed}." if names else "There is none to choose from."
    return InputError(f"Unknown {kind} '{name}'. {cure}")


def require_choice(key: str, value: object, choices: Iterable[object]) -> None:
    if value not in list(choices):
        raise unknown(key, value, choices)
