"""The National Supported Work data of LaLonde (1986) and Dehejia and Wahba (1999).

They come from the `causaldata` package.
"""

import pandas as pd

from catebench import Study
from catebench.files.packaged import packaged_file

_LABELS = {
    "age": "age",
    "educ": "years of schooling",
    "black": "Black",
    "hisp": "Hispanic",
    "marr": "married",
    "nodegree": "no high school degree",
    "re74": "1974 earnings",
    "re75": "1975 earnings",
}
_COVARIATES = list(_LABELS)


def nsw() -> Study:
    """The National Supported Work experiment: 445 men, with 1978 earnings as the outcome."""
    frame = _read("nsw_mixtape")
    return _study(frame, "National Supported Work experiment", float(frame["treat"].mean()))


def cps() -> Study:
    """The 185 treated men of that experiment, against 15,992 men from the CPS: observational."""
    experiment = _read("nsw_mixtape")
    frame = pd.concat([experiment[experiment["treat"] == 1], _read("cps_mixtape")])
    return _study(frame.reset_index(drop=True), "CPS earnings, with the treated men of NSW", None)


def _read(name: str) -> pd.DataFrame:
    frame = pd.read_stata(packaged_file("causaldata", name, f"{name}.dta"))
    return frame[["treat", "re78", *_COVARIATES]].astype(float)


def _study(frame: pd.DataFrame, title: str, propensity: float | None) -> Study:
    return Study(
        frame,
        outcome="re78",
        treatment="treat",
        covariates=_COVARIATES,
        propensity=propensity,
        sets={
            "baseline": ["re75", "age"],
            "decent": ["re75", "age", "educ", "marr", "re74"],
            "kitchen_sink": _COVARIATES,
        },
        strata={"re75": "zero_median", "age": "terciles"},
        subgroups={"zero earnings": "re78 == 0", "positive earnings": "re78 > 0"},
        outcome_label="1978 earnings (US$)",
        labels=_LABELS | {"treat": "supported work"},
        title=title,
    )
