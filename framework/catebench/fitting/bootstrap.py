"""The cluster bootstrap. A draw is a vector of counts, so all copies of a cluster stay together."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from catebench.contracts.design import Draw
from catebench.contracts.held_out import HeldOut
from catebench.core.parallel import thread_map
from catebench.core.randomness import bootstrap_counts, derive_seed, generator
from catebench.data.sample import Sample
from catebench.fitting.fit import Fit
from catebench.stats.averages import weighted_mean

Progress = Callable[[str, int, int], None]  # the stage, the steps done, and their total


@dataclass
class Bootstrap:
    """Iterates over the draws of a fit. Refits are cached, so every pass sees the same ones.

    With `refit`, each draw refits the nuisances and the estimator, with `refit_trees` trees where
    that is given. Without it, the predictions move only with the draw's average effect.
    """

    fit: Fit
    count: int
    refit: bool = True
    refit_trees: int | None = None
    progress: Progress = lambda *_: None

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[HeldOut]:
        yield from self.draws(range(self.count))
        self.progress = lambda *_: None

    def centres(self, count: int) -> list[HeldOut]:
        """A draw has fewer trees or splits. That spreads its predictions, and is no bias."""
        if not (self.count and self.refit and (self.refit_trees or self.fit.repeats > 1)):
            return []
        seed = self.fit.draw.sample.seed
        seeds = [seed, *(derive_seed(seed, "centre", index) for index in range(1, count))]
        return [self._refit(self.fit.draw, one) for one in seeds]

    def draws(self, indices: Iterable[int]) -> Iterator[HeldOut]:
        indices = list(indices)
        is_threaded = self.refit and self.fit.estimator.is_thread_safe
        draws = thread_map(self._draw, indices) if is_threaded else map(self._draw, indices)
        for done, held_out in enumerate(draws, start=1):
            self.progress("bootstrap", done, len(indices))
            yield held_out

    def _draw(self, index: int) -> HeldOut:
        draw = self.fit.draw
        counts = _counts(draw.sample, index)
        sample = judged = draw.sample.reweighted(counts)
        if draw.validation is not None:
            counts = _counts(draw.validation, index)
            judged = draw.validation.reweighted(counts)
        if not self.refit:
            before, after = (weighted_mean(s.dr_score, s.weight) for s in (draw.sample, sample))
            return HeldOut(
                draw.study, judged, self.fit.arrays["effects"][counts > 0] + after - before
            )

        redrawn = replace(draw, sample=sample, truth=None)
        if draw.validation is not None:
            redrawn = replace(redrawn, validation=judged)
        return self._refit(redrawn, derive_seed(sample.seed, "refit", index))

    def _refit(self, draw: Draw, seed: int) -> HeldOut:
        smaller = {"n_trees": self.refit_trees} if self.refit_trees else {}
        sample = draw.sample.refitted(seed=seed, learner=draw.sample.learner.clone(**smaller))
        estimator = self.fit.estimator.clone(n_jobs=None, **smaller)
        return Fit(estimator, replace(draw, sample=sample), with_std=False).held_out()


def _counts(sample: Sample, index: int) -> np.ndarray:
    rng = generator(sample.seed, "bootstrap", index)
    return bootstrap_counts(sample.cluster, sample.treatment, rng)
