"""Which columns a study uses, and how. The header alone settles it, before any row is read."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import pandas as pd

from catebench.data.columns import find_column, find_columns, listed, plain_name
from catebench.data.conditions import COMPARISON
from catebench.data.roles import block_columns
from catebench.data.study import Study


@dataclass(frozen=True)
class Usage:
    roles: dict[str, Any]
    used: list[Any]  # in the file's order
    spare: list[Any]  # the others, but for those that share a name
    ids: set[Any]
    categories: set[Any]
    as_codes: set[Any]  # those that the study compares with numbers, or cuts into strata
    as_text: set[Any]  # those that it compares with text

    @classmethod
    def of(cls, header: pd.DataFrame, settings: dict[str, Any], categorical: Any) -> Usage:
        """`settings` are a study's fields. Those that a study requires may be left out."""
        names = list(header.columns)
        stand_ins: dict[str, Any] = {
            key: f"\0{key}" for key in ("outcome", "treatment", "covariates") if key not in settings
        }
        study = Study(pd.DataFrame(columns=[*names, *stand_ins.values()]), **settings | stand_ins)
        roles = {role: name for role, name in study.roles.items() if role not in stand_ins}
        lines = [line for line in study.lines.values() if isinstance(line, str)]
        cut = [name for name, rule in study.strata.items() if rule != "levels"]
        cut += listed(study.curves)
        as_numbers, as_text = _compared([*study.subgroups.values(), *study.definitions.values()])

        def found(wanted: list[Any]) -> set[Any]:
            # The study itself reports a name that does not exist.
            known = set(map(plain_name, names))
            return {find_column(names, name) for name in wanted if plain_name(name) in known}

        for line in lines:
            find_column(names, line, "column in data.lines:")
        used = {
            *roles.values(),
            *study.covariate_set("all"),
            *found([*lines, *as_numbers, *as_text]),
        }
        numeric = [roles.get("weight"), roles.get("propensity")]  # These may name blocks too.
        counts = Counter(names)
        return cls(
            roles,
            used=[name for name in names if name in used],
            spare=[name for name in names if name not in used and counts[name] == 1],
            ids={roles.get("cluster"), *block_columns(roles)} - {None, *numeric},
            categories=set(find_columns(header, listed(categorical), "data.categorical", {})),
            as_codes=found([*lines, *cut, *as_numbers]) - found(as_text),
            as_text=found(as_text),
        )


def _compared(conditions: list[str]) -> tuple[list[str], list[str]]:
    """What the conditions compare as numbers, and the columns that they compare with text."""
    parts = [part for text in conditions for part in COMPARISON.finditer(str(text))]
    numeric = [part[side] for part in parts if part["bare"] for side in ("column", "bare")]
    return numeric, [part["column"] for part in parts if not part["bare"]]
