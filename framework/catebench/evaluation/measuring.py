"""Run the measure plugins over a cell's replications. One that fails loses only itself."""

from collections.abc import Sequence

from catebench.contracts.measure import Measure, Replication
from catebench.core.errors import Unsupported
from catebench.evaluation.building import name_of
from catebench.evaluation.result import Result, describe, raise_disk_errors
from catebench.fitting.fit import Fit
from catebench.fitting.splits import Splits


class Measuring:
    def __init__(
        self, measures: Sequence[Measure], splits: int | None, is_monte_carlo: bool
    ) -> None:
        self._splits, self._is_monte_carlo = splits, is_monte_carlo
        self._names: dict[Measure, set[str]] = {measure: set() for measure in measures}
        self._errors: dict[Measure, BaseException] = {}

    def of(self, fit: Fit) -> dict[str, float]:
        arrays, found = fit.arrays, dict[str, float]()
        parts = arrays["effects"], arrays.get("std"), arrays.get("in_sample")
        replication = Replication(fit.draw, *parts, Splits(fit, self._splits), self._is_monte_carlo)
        for measure in [one for one in self._names if one not in self._errors]:
            try:
                with fit.draw.sample.cache.watching(measure):
                    own = {str(k): float(v) for k, v in measure.measure(replication).items()}
            except (Exception, SystemExit) as error:
                raise_disk_errors(error)
                self._errors[measure] = error
            else:
                self._names[measure].update(own)
                found |= own
        return found

    @property
    def names(self) -> list[str]:
        return [name for names in self._names.values() for name in sorted(names)]

    @property
    def incomplete(self) -> list[str]:
        """A mean over the replications before a failure must not pass for the whole."""
        return [name for measure in self._errors for name in self._names[measure]]

    def report(self, result: Result) -> None:
        for measure, error in self._errors.items():
            title = f"The measure '{name_of('measure', measure)}'"
            if isinstance(error, Unsupported):
                result.findings.notes.append(f"{title} does not apply. {describe(error)}")
            else:
                result.lose(title, error)
