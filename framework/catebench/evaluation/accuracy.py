"""A Monte Carlo's errors against the truth, over its replications."""

from dataclasses import dataclass, field

import numpy as np

from catebench.contracts.analysis import Findings
from catebench.contracts.design import Draw
from catebench.core.fingerprint import fingerprint
from catebench.evaluation.losses import accuracy_table
from catebench.stats.averages import weighted_mean

_SAME_UNITS = (
    "Error against the true CATE over the replications: per unit, for the quartiles of the true "
    "effect, and for the average effect. Not normal is the share of Jarque-Bera tests that "
    "reject at 5%."
)
_LEVELS = {"cate": "each unit", "group": "quartiles", "average": "the average"}
_HEADINGS = {
    "level": "Effect for",
    "mse": "Root mean squared error",
    "abs_bias": "Absolute bias",
    "sd": "Standard deviation",
    "non_normal": "Not normal",
}
_OTHER_UNITS = (
    "Error against each replication's own true CATE: per unit, and for the average effect. The "
    "units or their truths change between replications, so no unit has a bias or a spread."
)


@dataclass
class Accuracy:
    """Collects the replications that have a truth, in any order."""

    _effects: dict[int, np.ndarray] = field(default_factory=dict)
    _errors: dict[int, tuple[float, float]] = field(default_factory=dict)  # mean, mean square
    _units: dict[str, tuple[np.ndarray, np.ndarray] | None] = field(default_factory=dict)

    def add(self, replication: int, draw: Draw, effects: np.ndarray) -> None:
        if draw.truth is None:
            return
        judged, errors = draw.judged, effects - draw.truth
        units = fingerprint(judged.controls_hash, judged.rows, judged.weight, draw.truth)
        self._units.setdefault(units, None if self._units else (draw.truth, judged.weight))
        self._effects[replication] = effects
        mean, square = (weighted_mean(errors**power, judged.weight) for power in (1, 2))
        self._errors[replication] = mean, square

    def findings(self) -> Findings:
        findings, order = Findings(), sorted(self._effects)
        if len(order) < 2:
            return findings
        fixed, *others = self._units.values()
        if fixed and not others:
            table = accuracy_table(np.array([self._effects[index] for index in order]), *fixed)
        else:
            means, squares = np.array([self._errors[index] for index in order]).T
            table = accuracy_table(means[:, None], np.zeros(1), np.ones(1))
            table = table[table["level"] != "group"].reset_index(drop=True)
            table.loc[table["level"] == "cate", table.columns.drop("level")] = np.nan
            table.loc[table["level"] == "cate", "mse"] = squares.mean()
        findings.add(
            "accuracy",
            table,
            _OTHER_UNITS if others else _SAME_UNITS,
            question="estimator",
            shown=table.assign(level=table["level"].map(_LEVELS), mse=np.sqrt(table["mse"])),
            headings=_HEADINGS,
            percent=["non_normal"],
        )
        for (level, name), value in table.set_index("level").stack().dropna().items():
            findings.metrics[f"{level}_{name}"] = float(value)
        return findings
