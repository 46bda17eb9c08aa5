"""The Jobs First file that MDRC gives out on application, as Strittmatter (2019) prepares it."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from catebench import InputError, Study
from catebench.core.errors import require_choice
from catebench.data.columns import as_numbers, find_column
from catebench.files.layout import Layout
from catebench.files.reading import open_file

QUARTERS = np.arange(1, 8)
HISTORY = {"earn": "ernpq", "afdc": "adcpq", "food": "fstpq"}
# The yearly poverty line for the first person and for each further one.
_POVERTY = {1996: (7740, 2620), 1997: (7890, 2720), 1998: (8050, 2800)}
# The file's layout has no date, so the quarters are those of someone assigned in mid-1996.
_YEARS = [1996, 1996, 1997, 1997, 1997, 1997, 1998]
_AGES = ["agelt20", "age2024", "age2534", "age3544", "agege45"]
_OTHERS = ["white", "black", "hisp", "marnvr", "marapt", "applcant", "manchstr", "newhaven"]
_VARIABLES = [
    *["pufid", "treatmnt", "kidcount", "yngchtru", "nohsged", "hsged", "higrade", *_AGES, *_OTHERS],
    *(f"{stem}{quarter}" for stem in ["ernq", *HISTORY.values()] for quarter in QUARTERS),
]
BASELINE = ["quarter", "earn_pre7"]
DECENT = [*BASELINE, "age_group", "education", "children", "youngest", "afdc_pre7", "food_pre7"]
DECENT += ["any_earn", "any_afdc", "any_food", "education_missing", "children_missing"]
_LEVELS = {
    "age_group": ["under 20", "20 to 24", "25 to 34", "35 to 44", "over 44"],
    "education": ["no degree", "high school", "more than high school"],
}
_AMOUNTS = {"earn": "earnings", "afdc": "AFDC benefits", "food": "food stamps"}
_LABELS = {
    "jobs_first": "Jobs First",
    "quarter": "quarter since assignment",
    "age_group": "age",
    "youngest": "age of the youngest child",
    **{f"any_{stem}": f"any earlier {words}" for stem, words in _AMOUNTS.items()},
    **{
        f"{stem}_pre{quarter}": f"{words}, quarter -{quarter}"
        for stem, words in _AMOUNTS.items()
        for quarter in QUARTERS
    },
}


def jobs_first(
    path: str | None = None,
    names: dict[str, str] | None = None,
    extra: list[str] | None = None,
    drop_highest: int = 0,
) -> Study:
    """MDRC's Jobs First file (SAS or Stata), for those who hold it.

    `names` maps the expected variable names to the file's, and `extra` adds variables to the
    largest set. `drop_highest=1` drops the person with the highest earnings, as the paper does.
    """
    if path is None:
        raise InputError("data.path is required: MDRC's file. Or use data=jobs_first_synthetic.")
    for name in names or {}:
        require_choice("key in data.names:", name, _VARIABLES)
    source = open_file(Path(path).expanduser(), Layout())
    found = {name: _variable(source.names, name, names or {}) for name in _VARIABLES}
    added = {name: find_column(source.names, name) for name in extra or []}
    wanted = list(dict.fromkeys([*found.values(), *added.values()]))
    frame = pd.DataFrame(source.read(wanted, [found["pufid"]]).columns)
    raw = pd.DataFrame(
        {
            name: frame[column] if name == "pufid" else as_numbers(frame[column], "variable")
            for name, column in found.items()
        }
    )

    people = pd.DataFrame(
        {
            "person": raw["pufid"],
            "jobs_first": raw["treatmnt"],
            "age_group": (raw[_AGES] @ np.arange(1, 6)).where(raw[_AGES].sum(axis=1) == 1),
            "education": np.select(
                [raw["higrade"] > 12, raw["hsged"] == 1, raw["nohsged"] == 1], [3, 2, 1], np.nan
            ),
            "children": raw["kidcount"],
            "youngest": raw["yngchtru"],
            **{f"{new}_pre{q}": raw[f"{old}{q}"] for new, old in HISTORY.items() for q in QUARTERS},
            **{name: raw[name] for name in ["higrade", *_OTHERS]},
            **{name: frame[column] for name, column in added.items()},
        }
    )
    gaps = [name for name in [*_OTHERS, *(extra or [])] if people[name].isna().any()]
    people = people.assign(**{f"{name}_missing": 1.0 * people[name].isna() for name in gaps})
    earnings = raw[[f"ernq{quarter}" for quarter in QUARTERS]]
    kept = ~raw.index.isin(earnings.sum(axis=1).nlargest(drop_highest).index)
    panel = person_quarters(people[kept])
    return study(panel.assign(earnings=earnings[kept].to_numpy().ravel()), "Jobs First (MDRC)")


def person_quarters(people: pd.DataFrame) -> pd.DataFrame:
    """Seven rows a person, with the derived covariates and both quarterly poverty lines."""
    derived = {
        f"any_{stem}": 1.0 * (people.filter(like=f"{stem}_pre") > 0).any(axis=1) for stem in HISTORY
    }
    derived["education_missing"] = 1.0 * people["education"].isna()
    derived["children_missing"] = 1.0 * people[["children", "youngest"]].isna().any(axis=1)
    panel = (
        people.assign(**derived).iloc[np.repeat(np.arange(len(people)), 7)].reset_index(drop=True)
    )
    quarter = np.tile(QUARTERS, len(people))
    return panel.assign(
        quarter=quarter,
        poverty_line=poverty_line(panel["children"], quarter),
        poverty_line_extra_child=poverty_line(panel["children"] + 1, quarter),
    )


def poverty_line(children: Any, quarter: np.ndarray) -> np.ndarray:
    """The assistance unit is the parent and the children, and at least two people."""
    first, further = np.array([_POVERTY[year] for year in _YEARS])[quarter - 1].T
    return np.asarray((first + further * np.maximum(children, 1)) / 4)


def study(panel: pd.DataFrame, title: str, **fields: Any) -> Study:
    roles = ["person", "jobs_first", "earnings", "poverty_line", "poverty_line_extra_child", "tau"]
    everything = DECENT + [name for name in panel if name not in (*roles, *DECENT)]
    categories = {
        name: pd.Categorical.from_codes(panel[name].fillna(0).astype(int) - 1, levels)
        for name, levels in _LEVELS.items()
    }
    return Study(
        panel.assign(**categories),
        outcome="earnings",
        treatment="jobs_first",
        covariates=everything,
        cluster="person",
        propensity=0.5,
        sets={"baseline": BASELINE, "decent": DECENT, "kitchen_sink": everything},
        strata={"earn_pre7": "zero_median", "quarter": "levels"},
        subgroups={
            "zero earnings": "earnings == 0",
            "below the poverty line": "earnings > 0 and earnings <= poverty_line",
            "above the poverty line": "earnings > poverty_line",
            "above the line with an extra child": "earnings > poverty_line_extra_child",
        },
        lines={"poverty line": "poverty_line"},
        outcome_label="quarterly earnings (US$)",
        labels={name: text for name, text in _LABELS.items() if name in panel},
        title=title,
        **fields,
    )


def _variable(available: list[str], name: str, names: dict[str, str]) -> Any:
    try:
        return find_column(available, names.get(name, name), "variable")
    except InputError as error:
        cure = f"Say what your file calls it: data.names.{name}=NAME"
        raise InputError(f"{error.args[0]} {cure}") from error
