"""The estimators that saw the same draws, beside a constant effect, in the outcome's units."""

from functools import cached_property

import numpy as np
import pandas as pd

from catebench.contracts.presentation import Presentation
from catebench.display.numbers import decimals_for
from catebench.display.printed import Printed
from catebench.display.run_names import names
from catebench.display.typesetting import typeset
from catebench.results.standings import criterion
from catebench.results.stored import StoredRun
from catebench.stats.averages import combined_p, critical_value

LEVEL = 0.05
FLOORS = ("constant", "zero")
CONSTANT = "a constant effect"  # the row that stands in where `constant` was not run
BEST, TIED, BEHIND = "best", "tied with best", "behind"


def _ranks_no_one(run: StoredRun) -> tuple[bool, bool]:
    return run.record["parameters"]["estimator"] in FLOORS, run.metrics.get("n_leaves") == 1


class Contest:
    """Every sentence, table and figure about who leads is made from here, so that they agree."""

    def __init__(self, runs: list[StoredRun], board: pd.DataFrame) -> None:
        self.runs, self.names = runs, dict(zip(runs, names(runs), strict=True))
        board = board.assign(name=list(self.names.values()))
        same_fit = list(board.filter(["name", criterion(board)]))
        self.board = board.groupby(same_fit, sort=False, dropna=False).first().reset_index()
        self.finished = self.board[self.board["status"] == "finished"]
        self.is_monte_carlo = bool(runs[0].record["is_monte_carlo"])
        self.uses_truth = criterion(board) == "cate_mse"

    @cached_property
    def by_interest(self) -> list[StoredRun]:
        """The finished runs from the best on, but with those last that rank no one."""
        finished = (run for run in self.runs if run.status == "finished")
        return sorted(finished, key=_ranks_no_one)

    @cached_property
    def tests(self) -> pd.Series:
        """Each run's p-value of heterogeneity. Format 1 has the calibration test only."""
        for key in ("heterogeneity_p", "calibration_p"):
            if key in self.finished and not self.is_monte_carlo:
                return self.finished.set_index("name")[key].dropna()
        return pd.Series([], dtype=float)

    @cached_property
    def heterogeneity_p(self) -> float | None:
        if len(self.tests) > 1:
            return float(combined_p(self.tests))
        return float(self.tests.iloc[0]) if len(self.tests) else None

    @property
    def differs(self) -> bool | None:
        return None if self.heterogeneity_p is None else self.heterogeneity_p < LEVEL

    @cached_property
    def winners(self) -> list[str]:
        """Those that beat a constant. Without a truth, that also takes detected heterogeneity."""
        if self.differs is False and not self.uses_truth:
            return []
        return list(self._rivals["name"][self._gaps + self._margins < 0])

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each finished run and the constant, best first. Errors are signed roots."""
        key, scored = criterion(self.board), self._scored
        if scored.empty:
            return pd.DataFrame(columns=["name", "error", "lower", "upper", "standing", "seconds"])
        found = scored.reindex(columns=["name", key, f"{key}_se", "tied_with_best", "fit_seconds"])
        found.columns = ["name", "error", "se", "standing", "seconds"]
        found["standing"] = np.where(found["standing"].eq(False), BEHIND, TIED)
        found = self._with_constant(found)
        found.loc[0, "standing"] = BEST
        margin = found.pop("se") * critical_value(0.95, self._df)
        found["lower"], found["upper"] = found["error"] - margin, found["error"] + margin
        for name in ("error", "lower", "upper"):
            values = found[name].clip(lower=0) if self.uses_truth else found[name]
            found[name] = np.sign(values) * np.sqrt(values.abs())
        return found[["name", "error", "lower", "upper", "standing", "seconds"]]

    @property
    def error_words(self) -> str:
        return "Error against the true effects" if self.uses_truth else "Error less a constant's"

    def printed(self) -> Printed:
        others = self.board[~self.board["name"].isin(self.table["name"])]
        unranked = pd.DataFrame({"name": others["name"], "standing": others["status"]})
        table = pd.concat([self.table, unranked], ignore_index=True) if len(others) else self.table
        table = table.assign(seconds=table["seconds"].map("{:.2f}".format, na_action="ignore"))
        caption = (
            "The root of the mean squared error against the planted true effects"
            if self.uses_truth
            else "The held-out mean squared error less that of a constant effect, as a root that "
            "keeps its sign. Below zero is better than a constant"
        )
        caption += (
            ". It is in the outcome's units, and lower is better. A standing rests on paired "
            "differences and allows for the number of estimators, which the intervals do not."
        )
        headings = {"name": "Estimator", "error": self.error_words, "seconds": "Seconds per fit"}
        decimals = int(
            np.nan_to_num(decimals_for([self.table["error"].abs().median() / 10])[0], nan=3)
        )
        how = Presentation(
            "The estimators, beside a constant effect", headings=headings, decimals=decimals
        )
        return typeset("", table, caption, how)

    def _with_constant(self, found: pd.DataFrame) -> pd.DataFrame:
        is_constant = self._scored["estimator"].eq("constant").to_numpy()
        is_beaten = found["name"].iloc[0] in self.winners
        if is_constant.any() or self._gaps.isna().all():
            if self._scored["estimator"].iloc[0] not in FLOORS and self._margins.notna().any():
                found.loc[is_constant, "standing"] = BEHIND if is_beaten else TIED
            return found.reset_index(drop=True)
        first = self._rivals.iloc[0]
        error = first["cate_mse"] - first["cate_mse_diff"] if self.uses_truth else 0.0
        row = pd.DataFrame(
            [{"name": CONSTANT, "error": error, "standing": BEHIND if is_beaten else TIED}]
        )
        if (place := int((found["error"] < error).cumprod().sum())) == 0:
            is_worse = (self._gaps - self._margins > 0).reindex(found.index, fill_value=False)
            found["standing"] = np.where(is_worse, BEHIND, TIED)
        return pd.concat([found[:place], row, found[place:]], ignore_index=True)

    @cached_property
    def _scored(self) -> pd.DataFrame:
        """An instrument that moves no one leaves a finished run without a fit."""
        return self.finished[self.finished.reindex(columns=["fit_seconds"]).notna().all(axis=1)]

    @cached_property
    def _rivals(self) -> pd.DataFrame:
        return self._scored[~self._scored["estimator"].isin(FLOORS)]

    @property
    def _gap_key(self) -> str:
        return "cate_mse_diff" if self.uses_truth else "score_mse_diff"

    @cached_property
    def _gaps(self) -> pd.Series:
        return self._rivals.reindex(columns=[self._gap_key])[self._gap_key]

    @cached_property
    def _margins(self) -> pd.Series:
        """Of a one-sided test whose level the rivals share."""
        errors = self._rivals.reindex(columns=[f"{self._gap_key}_se"]).iloc[:, 0]
        return errors * critical_value(1 - 2 * LEVEL / max(len(errors), 1), self._df)

    @cached_property
    def _df(self) -> float:
        units = "replications" if self.is_monte_carlo else "n_clusters"
        counts = self._scored.reindex(columns=[units, "ate_df"]).min()
        return float(
            np.fmin(counts[units] - 1, np.nan if self.is_monte_carlo else counts["ate_df"])
        )
