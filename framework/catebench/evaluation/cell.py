"""One cell of a sweep in, one Result out."""

import time
import traceback
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from catebench.contracts.analysis import Analysis, Findings
from catebench.contracts.design import Design, DesignInput, Draw
from catebench.contracts.estimator import CateEstimator
from catebench.contracts.held_out import HeldOut
from catebench.contracts.measure import Measure
from catebench.contracts.nuisance_learner import NuisanceLearner
from catebench.core.cache import Cache
from catebench.core.errors import Unsupported
from catebench.core.fingerprint import fingerprint
from catebench.core.randomness import derive_seed
from catebench.data.sample import Sample
from catebench.data.study import Study
from catebench.evaluation import losses
from catebench.evaluation.accuracy import Accuracy
from catebench.evaluation.analysing import Analysing, Sharing, in_memory
from catebench.evaluation.average_effects import average_effects, study_findings
from catebench.evaluation.measuring import Measuring
from catebench.evaluation.result import Result, describe, raise_disk_errors
from catebench.evaluation.subject import Subject
from catebench.fitting.bootstrap import Bootstrap, Progress
from catebench.fitting.fit import Fit
from catebench.fitting.forest_learner import ForestLearner
from catebench.fitting.splits import Splits, split_count

# Over Monte Carlo replications, these get a standard error from their spread.
_WITH_ERROR = ("cate_mse", "cate_mse_diff", "coverage", "rank_correlation", "regret")


@dataclass(eq=False)
class Cell:
    study: Study | None
    design: Design
    estimator: CateEstimator
    covariates: str = "all"
    learner: NuisanceLearner = field(default_factory=ForestLearner)
    analyses: Sequence[Analysis] = ()
    seed: int = 0
    replications: int = 1
    bootstrap: int = 0
    refit: bool = True
    refit_trees: int | None = None
    splits: int | None = None
    cache: Cache = field(default_factory=Cache)
    progress: Progress = lambda *_: None
    measures: Sequence[Measure] = ()
    store_predictions: bool = False  # of a Monte Carlo; those of observed data always are
    is_tuning: bool = False  # Then it sees no real truth, and none of the rows that judge others.
    on_replication: Callable[[int, dict[str, float]], None] = lambda *_: None
    sharing: Sharing = in_memory

    def draw(self, replication: int) -> Draw:
        with self.cache.watching(self.design):
            draw = self._draws(replication)
        if self.is_tuning and not (self.design.is_monte_carlo and self.design.is_simulated):
            draw = Draw(draw.study, draw.sample)
        return draw.with_covariates(draw.study.covariate_set(self.covariates))

    def fit(self, replication: int) -> Fit:
        draw = self.draw(replication)
        repeats = 1 if self.design.is_monte_carlo else split_count(self.splits, draw.sample)
        return Fit(self.estimator, draw, repeats=repeats)

    def run(self, start: int = 0) -> Result:
        """Failures of the plugins are recorded, not raised. Those of the disk are raised.

        Cells that run side by side `start` at different replications, so that one does not wait
        for the nuisances that another is fitting. The result is the same.
        """
        started = time.time()
        try:
            result = self._without_compliers() or self._run(start)
        except Unsupported as reason:
            result = Result("skipped", describe(reason), error=reason)
        except (Exception, SystemExit) as error:
            raise_disk_errors(error)
            result = Result("failed", describe(error), error=error)
            result.traceback = traceback.format_exc()
        return replace(result, started=started, ended=time.time())

    def fill_cache(self, shard: int, shards: int) -> None:
        """Compute one share of the fits, for `run` to find. It is `run` that records failures."""
        try:
            for replication in range(shard, self._count, shards):
                self._measuring().of(self._replicate(replication)[0])
            if self.refit and any(analysis.uses_bootstrap for analysis in self.analyses):
                bootstrap = self._bootstrap(Fit(self.estimator, self.draw(0)))
                for _ in bootstrap.draws(range(shard, self.bootstrap, shards)):
                    pass
        except (Exception, SystemExit) as error:
            raise_disk_errors(error)

    def _without_compliers(self) -> Result | None:
        """Under an instrument that moves no one, every estimator would divide noise by noise."""
        if self.design.is_monte_carlo or not (self.study and self.study.instrument):
            return None
        if (draw := self.draw(0)).sample.take_up is None:
            return None
        if not (reason := average_effects(draw.sample)["late"].reason):
            return None
        findings = study_findings(draw)
        findings.metrics |= losses.sample_measures(draw.sample) | {"replications": 1, "n_failed": 0}
        findings.notes.append(f"No effect on compliers is estimable, for anyone: {reason}.")
        result = Result(findings=findings, subject=Subject.of(draw), losses=np.zeros(1))
        result.left_out = dict(draw.sample.left_out)
        held_out = HeldOut(draw.study, draw.sample, np.zeros(len(draw.sample)))
        self._analysing(draw).run(held_out, (), result)
        return result

    def _run(self, start: int) -> Result:
        rows: dict[int, dict[str, float]] = {}
        errors: dict[int, Exception] = {}
        accuracy, measuring, first, predictions = Accuracy(), self._measuring(), None, {}
        for step in range(self._count):
            replication = (start + step) % self._count
            if self._count > 1:
                self.progress("replication", step + 1, self._count)
            try:
                fit, rows[replication] = self._replicate(replication)
            except Exception as error:
                raise_disk_errors(error)
                if isinstance(error, Unsupported):
                    raise
                errors[replication] = error
            else:
                rows[replication] = measuring.of(fit) | rows[replication]
                self.on_replication(replication, rows[replication])
                accuracy.add(replication, fit.draw, fit.arrays["effects"])
                if self.store_predictions:
                    predictions[replication] = _by_row(fit).assign(truth=fit.draw.truth)
                if replication == min(rows):
                    first = fit
        if first is None:
            raise errors[min(errors)]

        table = pd.DataFrame.from_dict(rows, orient="index").sort_index()
        table = table.drop(columns=measuring.incomplete, errors="ignore")
        findings = _summary(table, [*_WITH_ERROR, *measuring.names])
        result = Result(findings=findings, subject=Subject.of(first.draw), fit=first)
        result.left_out = dict(first.draw.sample.left_out)
        result.draws = _draws_hash(first.draw) if 0 in rows else ""
        result.findings.update(accuracy.findings())
        result.findings.notes += first.estimator.caveats(first.draw.sample)
        result.findings.metrics["n_failed"] = len(errors)
        if errors:
            reason = describe(errors[min(errors)])
            result.reason = f"{len(errors)} of {self._count} replications failed. {reason}"
            result.traceback = "".join(traceback.format_exception(errors[min(errors)]))
        measuring.report(result)
        if self.design.is_monte_carlo:
            criterion = table["cate_mse" if "cate_mse" in table else "score_mse"]
            result.losses = criterion.reindex(range(self._count)).to_numpy()
            if predictions:
                stacked = pd.concat(predictions, names=["replication"]).sort_index()
                result.predictions = stacked.reset_index()
        else:
            result.losses = losses.cluster_losses(first.draw, first.arrays)
            # Nothing guards this part: without it, the headline could lead with a wrong effect.
            result.findings.update(study_findings(first.draw))
        splits = Splits(first, self.splits, self.progress)
        held_out = first.held_out(self._bootstrap(first), splits)
        self._analysing(first.draw).run(held_out, self.analyses, result)
        if not self.design.is_monte_carlo:
            result.predictions = _in_input_order(first, result.findings.columns)
        return result

    @property
    def _count(self) -> int:
        """Observed data are drawn once. It is `splits` that redraws their folds."""
        return self.replications if self.design.is_monte_carlo else 1

    def _replicate(self, replication: int) -> tuple[Fit, dict[str, float]]:
        announce = self.progress if self._count == 1 else lambda *_: None
        announce("fitting the nuisances", 0, 0)
        fit = self.fit(replication)
        # The shared nuisances come first, so that no estimator's time includes them.
        shared = losses.sample_measures(fit.draw.sample)
        _ = fit.draw.sample.outcome_mean
        announce("fitting the estimator", 0, 0)
        return fit, shared | losses.fit_measures(fit.draw, fit.arrays)

    def _measuring(self) -> Measuring:
        return Measuring(self.measures, self.splits, self.design.is_monte_carlo)

    def _analysing(self, draw: Draw) -> Analysing:
        bootstrap = self.bootstrap, self.refit, self.refit_trees
        return Analysing(draw, self.sharing, bootstrap, self.progress)

    def _bootstrap(self, fit: Fit) -> Bootstrap:
        return Bootstrap(fit, self.bootstrap, self.refit, self.refit_trees, self.progress)

    @cached_property
    def _draws(self) -> Callable[[int], Draw]:
        def adopt(sample: Sample, *scope: str | int) -> Sample:
            seed = derive_seed(self.seed, *scope)
            return sample.refitted(seed=seed, learner=self.learner, cache=self.cache)

        return self.design.prepare(DesignInput(self.study, self.seed, adopt))


def _summary(table: pd.DataFrame, with_error: list[str]) -> Findings:
    findings = Findings({name: float(column.mean()) for name, column in table.items()})
    findings.metrics["replications"] = len(table)
    if len(table) > 1:
        numbered = table.rename_axis("replication").reset_index()
        findings.add(
            "replications",
            numbered,
            "The measures of each replication.",
            question="estimator",
            is_for_figure=True,
        )
        for name in table.columns.intersection(with_error):
            findings.metrics[f"{name}_se"] = float(table[name].sem())
    return findings


def _draws_hash(draw: Draw) -> str:
    target = draw.judged.dr_score if draw.truth is None else draw.truth
    return fingerprint(draw.sample.data_hash, draw.judged.data_hash, target)


def _by_row(fit: Fit) -> pd.DataFrame:
    sample = fit.draw.judged
    columns: dict[str, Iterable[float]] = {"cate": fit.arrays["effects"]}
    if "std" in fit.arrays:
        columns["cate_se"] = fit.arrays["std"]
    columns |= {"propensity": sample.propensity, "dr_score": sample.dr_score}
    return pd.DataFrame(columns, index=pd.Index(sample.rows + 1, name="row"))


def _in_input_order(fit: Fit, columns: dict[str, np.ndarray]) -> pd.DataFrame:
    table = _by_row(fit)
    for name, values in columns.items():
        # Whole numbers stay so beside the rows that were left out.
        kept = pd.array(values, "Int64") if values.dtype.kind == "i" else values
        table[name + "_2" * (name in table)] = kept
    return table.reindex(range(1, len(fit.draw.study.frame) + 1)).reset_index()
