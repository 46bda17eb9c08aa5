"""Run a cell's analyses. One that fails loses only itself."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from catebench.contracts.analysis import Analysis, Findings
from catebench.contracts.design import Draw
from catebench.contracts.held_out import HeldOut
from catebench.contracts.presentation import QUESTIONS, Presentation
from catebench.core.errors import Unsupported, require_choice
from catebench.core.fingerprint import fingerprint
from catebench.core.registry import registry
from catebench.evaluation.building import key_of, name_of
from catebench.evaluation.result import Result, describe, raise_disk_errors
from catebench.fitting.bootstrap import Progress

# Gives the findings that are kept under a key, or runs the analysis to get them.
Sharing = Callable[[Draw, str, Analysis, Callable[[], Findings]], Findings]


def in_memory(draw: Draw, key: str, analysis: Analysis, run: Callable[[], Findings]) -> Findings:
    return draw.sample.cache.latest(key, key, run)


@dataclass(frozen=True, eq=False)
class Analysing:
    draw: Draw
    sharing: Sharing
    bootstrap: tuple[object, ...]  # its settings
    progress: Progress

    def run(self, held_out: HeldOut, chosen: Sequence[Analysis], result: Result) -> None:
        """Arms, outcomes, an instrument and other definitions bring their own analyses."""
        sample, names = held_out.sample, [name_of("analysis", one) for one in chosen]
        held_out = replace(held_out, runner=self._findings)
        implied = {
            "joint": sample.arms or held_out.study.other_samples,
            "compliers": sample.take_up is not None,
            "definitions": held_out.study.definitions and held_out.is_observed,
        }
        missing = [name for name in implied if implied[name] and name not in names]
        for analysis in [*(registry().build("analysis", name) for name in missing), *chosen]:
            title = f"The analysis '{name_of('analysis', analysis)}'"
            self.progress(title.lower(), 0, 0)
            try:
                if sample.take_up is not None and not analysis.uses_instrument:
                    raise Unsupported("It cannot use an instrument.")
                result.findings.update(held_out.findings_of(analysis))
            except Unsupported as reason:
                why = describe(reason) or "It needs something that this run does not have."
                result.findings.notes.append(f"{title} does not apply. {why}")
            except (Exception, SystemExit) as error:
                raise_disk_errors(error)
                result.lose(title, error)

    def _findings(self, analysis: Analysis, held_out: HeldOut) -> Findings:
        def run() -> Findings:
            with held_out.sample.cache.watching(analysis):
                return _checked(analysis.run(held_out), analysis)

        require_choice("depends_on", analysis.depends_on, ["estimator", "covariates", "study"])
        if analysis.depends_on == "estimator":
            return run()
        samples = [self.draw.sample, held_out.sample]
        if analysis.depends_on == "study":
            samples = [one.with_covariates(one.control_schema.names) for one in samples]
        bootstrap = self.bootstrap if analysis.uses_bootstrap else None
        key = fingerprint(analysis, key_of(held_out.study), bootstrap, *(s.key for s in samples))
        return self.sharing(self.draw, key, analysis, run)


def _checked(findings: Findings, analysis: Analysis) -> Findings:
    """What could not be stored is its analysis's failure, and is found before it is merged."""
    tables = findings.tables.values() if isinstance(findings, Findings) else [None]
    if not all(isinstance(table, pd.DataFrame) for table in tables):
        raise TypeError("run must return a catebench.Findings, whose tables are DataFrames.")
    placed = {}
    for name in findings.names:
        how = findings.presentations.get(name, Presentation())
        require_choice("question", question := how.question or analysis.question, QUESTIONS)
        is_shared = how.is_shared or analysis.depends_on != "estimator"
        placed[name] = replace(how, question=question, is_shared=is_shared)
    metrics = {str(name): float(value) for name, value in findings.metrics.items()}
    notes = [str(note) for note in findings.notes]
    return replace(findings, metrics=metrics, notes=notes, presentations=placed)
