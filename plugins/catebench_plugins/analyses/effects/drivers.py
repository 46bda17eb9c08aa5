"""Which covariates drive the differences in the effect, for any estimator.

A covariate matters if the effect follows the part of the predictions that the other covariates
cannot reproduce. That is the projected covariance of Lundborg, Kim, Shah and Samworth (2024), and
unlike a difference of two losses it is an ordinary mean where a covariate does not matter.
"""

from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from catebench import Analysis, Estimate, Findings, HeldOut, Sample, Unsupported
from catebench.contracts.held_out import Split
from catebench.core.setting_checks import require_level
from catebench.display.drawing import draw_intervals
from catebench.inference.constant_effect import precise_score
from catebench.inference.estimate import estimates_table, pooled, with_holm
from catebench.inference.scores import Score
from catebench.inference.terms import covariate_terms
from catebench.stats.quantiles import weighted_ranks
from catebench.stats.ridge import standardised

MAX_COVARIATES, MAX_PRODUCTS, ROWS_PER_COLUMN = 20, 6, 10
Block = tuple[tuple[Any, ...], np.ndarray]  # some columns, and the covariates that they are of


class Drivers(Analysis):
    """How much of the variation in the effect needs each covariate, with a test."""

    question = "who"
    uses_instrument = True

    def __init__(self, level: float = 0.95) -> None:
        self.level = level

    def check_settings(self) -> None:
        require_level("analysis.drivers.level", self.level)

    def run(self, held_out: HeldOut) -> Findings:
        sample, study, findings = held_out.sample, held_out.study, Findings()
        score, blocks = precise_score(sample), _blocks(sample)
        by_split = [_estimates(score, split, blocks) for split in held_out.splits_or_fixed]
        found = {}
        for (name,), _ in blocks:
            if own := [split[name] for split in by_split if name in split]:
                # Where a covariate does not matter, each split follows other noise.
                estimates, sizes = zip(*own, strict=True)
                found[study.name_of(name)] = pooled(estimates, sizes, caution=0.2)
        if not found:
            raise Unsupported("The estimator's predictions vary with no covariate.")
        found = dict(sorted(found.items(), key=lambda pair: -pair[1].value))
        table = estimates_table(found, "covariate", self.level)
        table = with_holm(table.assign(p=[one.p_positive for one in found.values()]))
        caption = (
            "How far the effect moves with one standard deviation of the part of the predictions "
            "that needs each covariate. It is 0 for one that does not matter, or that others can "
            "stand in for. The p-values are one-sided, and the corrected ones allow for their "
            "number. A covariate that the predictions do not use has no row. Rows count by their "
            "precision."
        )
        xlabel = f"Variation that it adds to the effect on {study.label}"
        draw = partial(draw_intervals, names=["covariate"], xlabel=xlabel, level=self.level)
        title = "Which covariates drive the differences"
        findings.add("drivers", table, caption, draw, title=title, level=self.level)
        return findings


def _blocks(sample: Sample) -> list[Block]:
    """Each covariate's terms, and for a number bends along its rank."""
    blocks = []
    for name, terms in covariate_terms(sample).items():
        columns = [1.0 * column for column in terms.values()]
        if (values := terms.get(str(name))) is not None and len(np.unique(values)) > 2:
            rank = weighted_ranks(values, sample.weight)
            columns = [rank, *columns, *(np.abs(rank - knot) for knot in (0.2, 0.4, 0.6, 0.8))]
        if columns:
            blocks.append(((name,), standardised(np.column_stack(columns))))
    return blocks


def _estimates(
    score: Score, split: Split, blocks: list[Block]
) -> dict[Any, tuple[Estimate, float]]:
    """Each covariate's estimate in one split, and the size of the part that it is along."""
    parts: dict[Any, np.ndarray] = {}
    centred, beyond = np.zeros((2, len(split.fold)))
    for fold in np.unique(split.fold[split.fold >= 0]):
        rows = np.flatnonzero((split.fold == fold) & (score.population > 0))
        effects, weight = split.effects[rows], score.population[rows]
        if len(rows) and np.ptp(effects) > 1e-10 * np.abs(effects).max():
            fit = _Summary(effects, weight, [(names, block[rows]) for names, block in blocks])
            centred[rows], beyond[rows] = fit.effects, fit.effects - fit.fitted()
            for name in fit.covariates:
                own = parts.setdefault(name, np.zeros(len(centred)))
                own[rows] = fit.effects - beyond[rows] - fit.fitted(without=name)

    # What the predictions know beyond their summary is no covariate's part, and no noise either.
    size = score.population @ centred**2
    slope = np.clip((score.weight * centred) @ score.residual / size, 0, 1) if size else 0
    rest = replace(score, values=score.values - slope * score.mass * beyond)
    noise, total = (
        score.residual - slope * score.mass * centred,
        score.population @ (split.fold >= 0),
    )
    spreads = {name: np.sqrt(score.population @ part**2 / total) for name, part in parts.items()}
    return {
        name: (rest.combination(parts[name] / spread / total, noise), spread)
        for name, spread in spreads.items()
        if spread**2 * total > 1e-6 * size
    }


class _Summary:
    """A regression of one fold's predictions on the covariates that they follow most closely.

    It sees no outcome of that fold, so choosing its terms does not harm the tests.
    """

    def __init__(self, effects: np.ndarray, weight: np.ndarray, blocks: list[Block]) -> None:
        self.effects, self._root = effects - np.average(effects, weights=weight), np.sqrt(weight)
        self._blocks: list[Block] = []
        self._room = len(effects) // ROWS_PER_COLUMN
        blocks = [(names, block - np.average(block, 0, weight)) for names, block in blocks]
        chosen = self._add(blocks, MAX_COVARIATES)
        self.covariates = [name for (name,), _ in chosen]
        products = [(a + b, x[:, :1] * y[:, :1]) for (a, x), (b, y) in combinations(chosen, 2)]
        self._add([(names, p - np.average(p, 0, weight)) for names, p in products], MAX_PRODUCTS)

    def fitted(self, without: Any = None) -> np.ndarray:
        kept = [block for names, block in self._blocks if without not in names]
        return self._fit(np.hstack([np.zeros((len(self._root), 1)), *kept]), self.effects)

    def _add(self, blocks: list[Block], most: int) -> list[Block]:
        left, chosen = self.effects - self.fitted(), []
        explained = [np.sum((self._root * self._fit(block, left)) ** 2) for _, block in blocks]
        for index in np.argsort(np.negative(explained), kind="stable")[:most]:
            if blocks[index][1].shape[1] <= self._room:
                self._room -= blocks[index][1].shape[1]
                chosen.append(blocks[index])
        self._blocks += chosen
        return chosen

    def _fit(self, columns: np.ndarray, target: np.ndarray) -> np.ndarray:
        scaled = columns * self._root[:, None]
        gram = scaled.T @ scaled
        gram += 1e-9 * (np.trace(gram) + 1e-9) * np.eye(len(gram)) / len(gram)
        return columns @ np.linalg.solve(gram, (target * self._root) @ scaled)
