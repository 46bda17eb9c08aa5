"""One cell of a sweep in, one Result out."""

import errno
import traceback
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from catebench.contracts.analysis import Analysis, Findings
from catebench.contracts.design import Design, DesignInput, Draw
from catebench.contracts.estimator import CateEstimator
from catebench.contracts.nuisance_learner import NuisanceLearner
from catebench.core.cache import Cache
from catebench.core.errors import InputError, Unsupported
from catebench.core.randomness import derive_seed
from catebench.data.sample import Sample
from catebench.data.study import Study
from catebench.evaluation import measures
from catebench.evaluation.average_effects import study_findings
from catebench.evaluation.result import Result
from catebench.fitting.bootstrap import Bootstrap, Progress
from catebench.fitting.fit import Fit
from catebench.fitting.forest_learner import ForestLearner
from catebench.fitting.splits import Splits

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

    def draw(self, replication: int) -> Draw:
        draw = self._draws(replication)
        return draw.with_covariates(draw.study.covariate_set(self.covariates))

    def run(self, start: int = 0) -> Result:
        """Failures of the plugins are recorded, not raised. Those of the disk are raised.

        Cells that run side by side `start` at different replications, so that one does not wait
        for the nuisances that another is fitting. The result is the same.
        """
        try:
            return self._run(start)
        except Unsupported as reason:
            return Result("skipped", str(reason))
        except (Exception, SystemExit) as error:
            _raise_disk_errors(error)
            return Result("failed", _describe(error), traceback=traceback.format_exc())

    def fill_cache(self, shard: int, shards: int) -> None:
        """Compute one share of the fits, for `run` to find."""
        for replication in range(shard, self.replications, shards):
            self._replicate(replication)
        if self.refit and any(analysis.uses_bootstrap for analysis in self.analyses):
            bootstrap = self._bootstrap(Fit(self.estimator, self.draw(0)))
            for _ in bootstrap.draws(range(shard, self.bootstrap, shards)):
                pass

    def _run(self, start: int) -> Result:
        rows: dict[int, dict[str, float]] = {}
        effects: dict[int, np.ndarray] = {}
        errors: dict[int, Exception] = {}
        losses, first = [], None
        for step in range(self.replications):
            replication = (start + step) % self.replications
            try:
                fit, rows[replication] = self._replicate(replication)
            except Exception as error:
                _raise_disk_errors(error)
                if isinstance(error, Unsupported):
                    raise
                errors[replication] = error
            else:
                effects[replication] = fit.arrays["effects"]
                if not self.design.is_monte_carlo:
                    losses.append((replication, measures.cluster_losses(fit)))
                if replication == min(rows):
                    first = fit
            self.progress("replication", step + 1, self.replications)
        if first is None:
            raise errors[min(errors)]

        table = pd.DataFrame.from_dict(rows, orient="index").sort_index()
        result = Result(synthetic=first.draw.study.synthetic)
        result.left_out = dict(first.draw.sample.left_out)
        result.findings = self._summarise(table, [effects[index] for index in table.index], first)
        result.findings.notes += first.estimator.caveats(first.draw.sample)
        result.findings.metrics["n_failed"] = len(errors)
        if errors:
            reason = _describe(errors[min(errors)])
            result.reason = f"{len(errors)} of {self.replications} replications failed. {reason}"
        if self.design.is_monte_carlo:
            criterion = table["cate_mse" if "cate_mse" in table else "score_mse"]
            result.losses = criterion.reindex(range(self.replications)).to_numpy()
        else:
            result.losses = np.mean([terms for _, terms in sorted(losses)], axis=0)
            result.predictions = _in_input_order(first)
            result.findings.update(study_findings(first.draw))
        self._analyse(first, result)
        return result

    def _replicate(self, replication: int) -> tuple[Fit, dict[str, float]]:
        fit = Fit(self.estimator, self.draw(replication))
        # The shared nuisances come first, so that no estimator's time includes them.
        shared = measures.sample_measures(fit.draw.sample)
        _ = fit.draw.sample.outcome_mean
        return fit, shared | measures.fit_measures(fit)

    def _summarise(self, table: pd.DataFrame, effects: list[np.ndarray], first: Fit) -> Findings:
        findings = Findings({name: float(column.mean()) for name, column in table.items()})
        findings.metrics["replications"] = len(table)
        if len(table) > 1:
            numbered = table.rename_axis("replication").reset_index()
            findings.add("replications", numbered, "The measures of each replication.")
        if len(table) > 1 and self.design.is_monte_carlo:
            for name in table.columns.intersection(_WITH_ERROR):
                findings.metrics[f"{name}_se"] = float(table[name].sem())
            if (truth := first.draw.truth) is not None:
                accuracy = measures.accuracy_table(
                    np.array(effects), truth, first.draw.judged.weight
                )
                caption = (
                    "Error against the true CATE over the replications: per unit, for the "
                    "quartiles of the true effect, and for the average effect. non_normal is the "
                    "share of Jarque-Bera tests that reject at 5%."
                )
                findings.add("accuracy", accuracy, caption)
                for (level, name), value in accuracy.set_index("level").stack().items():
                    findings.metrics.setdefault(f"{level}_{name}", float(value))
        return findings

    def _analyse(self, fit: Fit, result: Result) -> None:
        if not self.analyses:
            return
        held_out = fit.held_out(self._bootstrap(fit), Splits(fit, self.splits, self.progress))
        for analysis in self.analyses:
            try:
                result.findings.update(analysis.run(held_out))
            except Unsupported as reason:
                if str(reason):
                    result.findings.notes.append(str(reason))

    def _bootstrap(self, fit: Fit) -> Bootstrap:
        return Bootstrap(fit, self.bootstrap, self.refit, self.refit_trees, self.progress)

    @cached_property
    def _draws(self) -> Callable[[int], Draw]:
        def adopt(sample: Sample, *scope: str | int) -> Sample:
            seed = derive_seed(self.seed, *scope)
            return sample.refitted(seed=seed, learner=self.learner, cache=self.cache)

        return self.design.prepare(DesignInput(self.study, self.seed, adopt))


def _in_input_order(fit: Fit) -> pd.DataFrame:
    sample = fit.draw.judged
    columns: dict[str, Iterable[float]] = {"cate": fit.arrays["effects"]}
    if "std" in fit.arrays:
        columns["cate_se"] = fit.arrays["std"]
    columns |= {"propensity": sample.propensity, "dr_score": sample.dr_score}
    table = pd.DataFrame(columns, index=sample.rows).reindex(range(len(fit.draw.study.frame)))
    return table.set_axis(table.index + 1).rename_axis("row").reset_index()


def _describe(error: BaseException) -> str:
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


def _raise_disk_errors(error: BaseException) -> None:
    """A full or read-only disk is no fault of the cell, and would fail all the others too."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EROFS):
        raise error
