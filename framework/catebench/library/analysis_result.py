"""What `analyse` returns."""

import io
import warnings
from collections.abc import Iterator, Sequence
from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from catebench.contracts.estimator import CateEstimator
from catebench.core.errors import InputError, unknown
from catebench.core.parallel import threads
from catebench.core.wording import for_reader
from catebench.display import run_names, tables, verdicts
from catebench.display.contest import Contest
from catebench.display.numbers import cell_text
from catebench.display.rendering import caption_of
from catebench.display.run_files import finite_metrics
from catebench.display.typesetting import typeset
from catebench.evaluation.result import Result
from catebench.evaluation.settings import CellSettings
from catebench.library import saving
from catebench.library.new_rows import effects_for
from catebench.results.provenance import data_name
from catebench.results.stored import StoredRun, StoredSweep, read_sweep_record, side_by_side

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TABLE_SHOWN = "group_effects"


class AnalysisResult:
    """One estimator's results on one study. Printed, it says what was found.

    Attributes:
        metrics: The numbers of `metrics.json`, by name.
        tables: Each table as a DataFrame, under the name of its CSV file.
        captions: What each table shows.
        figures: The names of the tables that `figure` can draw.
        predictions: The content of `cate.csv`: each row's held-out effect, in the order of the
            data. A Monte Carlo has them only with `store_predictions`, for each replication.
        notes: Caveats, and why an analysis did not apply or failed.
        status: `finished`; in a comparison also `skipped` or `failed`.
    """

    def __init__(self, settings: CellSettings, result: Result, n_jobs: int | None) -> None:
        self._settings, self._result, self._n_jobs = settings, result, n_jobs
        findings = result.findings
        self._names = {stem: name for name, stem in tables.file_names(findings.tables).items()}
        # Copies, so that what is saved and drawn is what was found, whatever is done with these.
        self.metrics = finite_metrics(result)
        self.tables = {stem: findings.tables[name].copy() for stem, name in self._names.items()}
        self.captions = {
            stem: caption_of(findings, name, result.subject) for stem, name in self._names.items()
        }
        self.figures = [stem for stem, name in self._names.items() if name in findings.figures]
        self.predictions = None if result.predictions is None else result.predictions.copy()
        self.notes = [for_reader(note) for note in (result.reason, *findings.notes) if note]
        self.status = result.status

    @cached_property
    def model(self) -> CateEstimator:
        """The fitted estimator, for new rows. For the study's own rows, use `predictions`."""
        if self._result.fit is None:
            raise InputError(f"This run has no model. {self._result.reason}")
        with threads(self._n_jobs):
            return self._result.fit.model

    def predict(self, frame: Any) -> pd.DataFrame:
        """Predict the effect for new people.

        Args:
            frame: The new rows, as a frame or a path. They need the covariates only.

        Returns:
            For each row: `cate`, its error and 95% interval, whether the rule would `treat` it,
            and a `note` on anything that the study never saw.
        """
        if self._result.fit is None or self._settings.is_monte_carlo:
            raise InputError("Only a finished run on observed data can predict for new rows.")
        with threads(self._n_jobs):
            return effects_for(self._settings, self._result.fit, frame)

    def figure(self, name: str) -> Figure:
        """Draw a table.

        Args:
            name: One of `figures`, such as `group_effects`.

        Returns:
            A new matplotlib figure. It shows itself in a notebook, and `savefig` writes it.
        """
        from catebench.display.figures import drawn

        if name not in self.figures:
            raise unknown("figure", name, self.figures)
        findings, own = self._result.findings, self._names[name]
        with drawn(
            findings.figures[own], findings.shown(own), self._result.subject.synthetic
        ) as figure:
            figure.savefig(io.BytesIO(), format="png")  # This fixes its ticks in our style.
        return figure

    def save(self, folder: str | Path) -> Path:
        """Write the folder that the command writes, or add this run to one.

        Args:
            folder: Where `report.html`, `leaderboard.csv` and the run's subfolder go. No file
                that catebench did not write, or that was edited since, is replaced.

        Returns:
            The path of the report.
        """
        return save([self], folder)

    def __repr__(self) -> str:
        heading, *lines = self._summary()
        if (table := self._table_shown()) is not None:
            lines += ["", table.to_string(index=False), ""]
        return "\n".join([heading, *lines, *self._contents()])

    def _repr_html_(self) -> str:
        heading, *lines = self._summary()
        parts = [f"<p><strong>{escape(heading)}</strong></p>"]
        parts += [f"<p>{escape(line)}</p>" for line in lines]
        if (table := self._table_shown()) is not None:
            parts.append(table.to_html(index=False, escape=True))
            parts.append(f"<p><small>{escape(self.captions[_TABLE_SHOWN])}</small></p>")
        parts += [f"<p><small>{escape(line)}</small></p>" for line in self._contents()]
        # These classes keep Jupyter from reading the text between two dollar signs as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'

    def _summary(self) -> list[str]:
        ((runs, board),) = as_sweep([self]).contests()
        heading = f"{runs[0].labels['estimator']}: {run_names.heading(runs)}"
        lines = [*self._facts(), *verdicts.sentences(Contest(runs, board))]
        return [heading, *map(for_reader, lines)]

    def _facts(self) -> Iterator[str]:
        if self._result.fit is not None and not self._settings.is_monte_carlo:
            sample = self._result.fit.draw.sample
            clusters = f", in {sample.n_clusters:,} clusters" * sample.is_clustered
            blocks = f" Blocks: {sample.block_name}." * bool(sample.block_name)
            treated = sample.treatment if sample.take_up is None else sample.take_up
            yield f"{len(sample):,} rows, {treated.sum():,.0f} treated{clusters}.{blocks}"
        if (error := self.metrics.get("cate_mse")) is not None:
            yield f"The mean squared error against the true effects is {cell_text(error)}."

    def _table_shown(self) -> pd.DataFrame | None:
        findings = self._result.findings
        if (how := findings.presentations.get(_TABLE_SHOWN)) is None or how.instead:
            return None
        printed = typeset("", findings.shown(_TABLE_SHOWN), "", how)
        return pd.DataFrame(printed.rows, columns=printed.header)

    def _contents(self) -> list[str]:
        listed = {".tables[NAME]": self.tables, ".figure(NAME)": self.figures}
        lines = [f"{how}: {', '.join(names)}" for how, names in listed.items() if names]
        return [*lines, "Also .metrics, .predictions, .model and .save(folder)."]


def as_sweep(results: Sequence[AnalysisResult]) -> StoredSweep:
    """The results as if they had been saved and read again; nothing is written."""
    runs = []
    for one in results:
        settings, result = one._settings, one._result
        record = saving.run_record(settings, result)
        runs.append(StoredRun(Path(settings.folder), record, finite_metrics(result), result.losses))
    return StoredSweep(Path(), "", side_by_side(runs))


def save(results: Sequence[AnalysisResult], folder: str | Path) -> Path:
    out, notices = Path(folder).expanduser(), []
    known = read_sweep_record(out)  # A folder that cannot be added to is refused first.
    for one in results:
        saved, said = saving.save_run(out, one._settings, one._result)
        notices += [*said, saved.reason.removeprefix(one._result.reason).strip()]
    cells = [one._settings for one in results]
    name = data_name(cells[0]["data"]) if known is None or cells[0]["data"] else None
    published = saving.publish(out, name, cells)
    for notice in filter(None, [*notices, *published.notices]):
        warnings.warn(notice, stacklevel=3)
    return published.report
