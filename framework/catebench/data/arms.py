"""Which rows of the treatment's column are treated, in which arm, and which are controls."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from catebench.core.errors import InputError, unknown
from catebench.core.paths import natural_order
from catebench.data.columns import listed, plain_name
from catebench.data.levels import level_text

MAX_ARMS = 20
_PLAIN_ARMS = [("1", "0"), ("true", "false"), ("yes", "no"), ("y", "n"), ("treated", "untreated")]
_PLAIN_ARMS += [("treated", "control"), ("treatment", "control")]


@dataclass(frozen=True, eq=False)
class Arms:
    names: tuple[str, ...]  # as the data spell them; the control comes first
    # Each row's position in `names`; NaN for a missing value, or an arm that is not compared.
    number: np.ndarray

    @classmethod
    def of(
        cls, column: pd.Series, treated: Any = None, control: Any = None, arms: Any = None
    ) -> Self:
        codes, values = pd.factorize(column)
        spellings = {_arm(value): level_text(value) for value in reversed(values)}
        chosen = _chosen(column.name, sorted(spellings, key=natural_order), treated, control, arms)
        number = {arm: position for position, arm in enumerate(chosen)}
        numbers = np.array([*(number.get(_arm(value), np.nan) for value in values), np.nan])
        return cls(tuple(spellings[arm] for arm in chosen), numbers[codes])

    @property
    def treatment(self) -> np.ndarray:
        """1 in any treated arm, and 0 for a control."""
        return np.minimum(self.number, 1)

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, number=self.number[rows])


def as_instrument(column: pd.Series) -> np.ndarray:
    if plain_arms(column.dropna().unique()) is None:
        raise InputError(
            f"The instrument '{column.name}' must hold 0 and 1, or no and yes, and nothing else. "
            "Recode it, with 1 for those who were offered the treatment."
        )
    return Arms.of(column).treatment


def plain_arms(values: Iterable[Any]) -> tuple[str, str] | None:
    """The treated and the control value, where two values leave no doubt which is which."""
    arms = {_arm(value) for value in values}
    return next((pair for pair in _PLAIN_ARMS if set(pair) == arms), None)


def _chosen(name: Any, found: list[str], treated: Any, control: Any, arms: Any) -> list[str]:
    """The control, and then the treated arms."""
    shown = ", ".join(found[:6]) + (", ..." if len(found) > 6 else "")
    if len(found) < 2:
        held = f"only the value {shown}" if found else "no value"
        raise InputError(
            f"The treatment '{name}' has {held}, so one arm at most. "
            "The data must hold treated and control rows."
        )
    if treated is not None and arms is not None:
        raise InputError("data.treated pools arms and data.arms compares them. Give one of them.")

    def find(given: Any, key: str) -> list[str]:
        for value in listed(given):
            if _arm(value) not in found:
                raise unknown(f"value of the treatment '{name}' in data.{key}:", value, found)
        return list(dict.fromkeys(map(_arm, listed(given))))

    base = find(control, "control")
    if listed(arms) == ["all"]:
        base = base or [arm for arm in found if arm in ("0", "control", "untreated")]
        others = [arm for arm in found if arm not in base]
    else:
        others = find(arms, "arms") + find(treated, "treated")
    if not base and not others and (pair := plain_arms(found)):
        return [*reversed(pair)]
    rest = [arm for arm in found if arm not in base + others]
    if len(rest) == 1:
        base, others = base or rest, others or rest * bool(base)
    if len(base) == 1 and 0 < len(others) <= MAX_ARMS and base[0] not in others:
        return base + others

    cure = (
        "Name the two to compare with data.treated and data.control, or remove any row of totals "
        "or units. To compare every arm with one control, add data.arms=all."
    )
    if len(found) > MAX_ARMS + 1:
        cure = (
            "A continuous treatment is not supported. Cut it into a few arms, or name the values "
            "to compare with data.treated and data.control."
        )
    elif arms is not None or len(base) > 1:
        cure = "Name one of them as data.control, and do not list that one among the treated arms."
    raise InputError(f"The treatment '{name}' has {len(found)} values ({shown}). {cure}")


def _arm(value: Any) -> str:
    """One spelling for 1, 1.0 and '1', and for 'Yes' and 'yes '."""
    try:
        return f"{float(str(value)):.15g}"
    except ValueError:
        return " ".join(plain_name(value).split())
