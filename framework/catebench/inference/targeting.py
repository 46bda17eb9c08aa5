"""The effects of the rows that predictions rank first or last, pooled over repeated splits.

Groups follow Chernozhukov, Demirer, Duflo and Fernandez-Val (2025); the TOC curve, AUTOC and Qini
follow Yadlowsky and others (2025). Each is a sum of scores with weights that ranks alone decide.
"""

from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import replace

import numpy as np

from catebench.contracts.held_out import Split
from catebench.inference.estimate import Estimate, joint_p, pooled
from catebench.inference.scores import Score


class Ranking:
    """Each row's place within its fold, from the highest prediction (0) to the lowest (1).

    A row takes the span from `start` to `end`. Tied rows share their whole span, so the order of
    the rows does not matter, and a constant prediction ranks no one.
    """

    def __init__(self, split: Split, population: np.ndarray) -> None:
        self.split, self.judged = split, split.fold >= 0
        self.total = population[self.judged].sum()
        count = len(population)
        self.start, self.end = np.zeros(count), np.ones(count)
        self.autoc, self.qini = np.zeros(count), np.zeros(count)
        for fold in np.unique(split.fold[self.judged]):
            rows = np.flatnonzero(split.fold == fold)
            effects, weight = split.effects[rows], population[rows] + 1e-6 * population.mean()
            if np.ptp(effects) > 1e-10 * np.abs(effects).max():
                order = np.lexsort((weight, -effects))
                self._place(rows[order], effects[order], weight[order] / weight.sum())

    def _place(self, rows: np.ndarray, effects: np.ndarray, weight: np.ndarray) -> None:
        tie = np.cumsum(np.append(False, effects[1:] != effects[:-1]))
        width, reached = np.bincount(tie, weight), np.cumsum(weight)
        self.end[rows] = np.cumsum(width)[tie]
        self.start[rows] = self.end[rows] - width[tie]
        # A row counts in the TOC at its own share and at all later ones.
        for factor, emphasis in [(self.autoc, weight / reached), (self.qini, weight)]:
            later = np.cumsum(emphasis[::-1])[::-1]
            factor[rows] = (np.bincount(tie, weight * (later - weight @ later)) / width)[tie]

    def excess(self, start: float, end: float) -> np.ndarray:
        """The factor that gives the mean over a span of ranks, less the mean over all."""
        inside = self.end.clip(start, end) - self.start.clip(start, end)
        excess = inside / (self.end - self.start) / (end - start) - 1
        return np.where(np.abs(excess) > 1e-7, excess, 0)


class Targeting:
    """`groups` of equal size, from the least predicted gain to the most.

    A gain is the effect times `sign`. A group's estimate is its effect; the contrasts are gains.
    """

    def __init__(self, score: Score, splits: Iterable[Split], groups: int, sign: int = 1) -> None:
        self.score, self.sign = score, sign
        self.spans = [(1 - (g + 1) / groups, 1 - g / groups) for g in range(groups)]
        gains = [replace(split, effects=sign * split.effects) for split in splits]
        self.rankings = [Ranking(split, score.population) for split in gains]
        self.residuals = [self._residual(ranking) for ranking in self.rankings]

    def on(self, score: Score) -> Targeting:
        """The same splits, with another score."""
        other = copy(self)
        other.score = score
        if not np.array_equal(score.population, self.score.population):
            other.rankings = [Ranking(one.split, score.population) for one in self.rankings]
        other.residuals = [other._residual(ranking) for ranking in other.rankings]
        return other

    @property
    def ranks_anyone(self) -> bool:
        return any(ranking.start.any() for ranking in self.rankings)

    @property
    def finds_differences(self) -> bool:
        """Whether the top group gains more than the bottom one, at 5%."""
        return self.top_less_bottom().p_positive < 0.025

    def group(self, number: int) -> Estimate:
        """The average effect of all rows, plus the group's excess in the folds that were judged."""
        overall, span = 1 / self.score.population.sum(), self.spans[number]
        return pooled(self._by_split(lambda r: r.excess(*span) + overall * r.total)).times(
            self.sign
        )

    def predicted(self, number: int) -> float:
        """The group's mean prediction."""
        weights = [(r.excess(*self.spans[number]) + 1) * r.judged for r in self.rankings]
        effects = [self.sign * ranking.split.effects for ranking in self.rankings]
        return float(np.average(effects, weights=np.array(weights) * self.score.population))

    def top_less_bottom(self) -> Estimate:
        return pooled(
            self._by_split(lambda r: r.excess(*self.spans[-1]) - r.excess(*self.spans[0]))
        )

    def all_equal_p(self) -> float:
        excesses = [self._excesses(span) for span in self.spans[1:]]
        return joint_p(list(zip(*excesses, strict=True)))

    def toc(self, share: float) -> Estimate:
        return pooled(self._excesses((0, share)))

    def autoc(self) -> Estimate:
        return pooled(self._by_split(lambda ranking: ranking.autoc))

    def qini(self) -> Estimate:
        return pooled(self._by_split(lambda ranking: ranking.qini))

    def _excesses(self, span: tuple[float, float]) -> list[Estimate]:
        return self._by_split(lambda ranking: ranking.excess(*span))

    def _by_split(self, factor: Callable[[Ranking], np.ndarray]) -> list[Estimate]:
        return [
            self.score.combination(self.sign * factor(ranking) / ranking.total, residual)
            for ranking, residual in zip(self.rankings, self.residuals, strict=True)
        ]

    def _residual(self, ranking: Ranking) -> np.ndarray:
        """Real differences between the groups are no noise."""
        score, excesses = self.score, np.array([ranking.excess(*span) for span in self.spans])
        effects = excesses @ (score.weight * score.residual) / ranking.total
        return score.residual - score.mass * (effects @ excesses) / len(self.spans)
