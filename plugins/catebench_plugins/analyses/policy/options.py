"""What a rule chooses between: no treatment, and one treated arm or several."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from catebench import CateEstimator, HeldOut, InputError, Sample, Unsupported
from catebench.contracts.held_out import Split
from catebench.core.errors import unknown
from catebench.fitting.splits import sequential_effects
from catebench.inference.arms import arm_scores
from catebench.inference.estimands import leading_estimand
from catebench.inference.scores import Score


class Options:
    """Net gains have a column per treated arm. `scores` holds their scores, on one population."""

    def __init__(self, held_out: HeldOut, cost: Any) -> None:
        self._held_out, sample, self._sign = held_out, held_out.sample, held_out.study.sign
        self.names, found = ["do not treat", "treat"], [leading_estimand(sample).score(sample)]
        if sample.arms:
            known = {k: v for k, v in arm_scores(sample).items() if isinstance(v, Score)}
            self.names, found = [sample.arms.names[0], *known], [*known.values()]
        mass = np.min([score.mass for score in found], axis=0) if found else np.zeros(1)
        if not mass.any():
            raise Unsupported("No arm's effect is estimable for the same units as the others'.")
        self._costs = _costs(cost, self.names[1:], sample.arms.names[1:] if sample.arms else ())
        self.scores = [
            replace(
                score, mass=mass, values=self._sign * score.values * (mass == score.mass) - c * mass
            )
            for score, c in zip(found, self._costs, strict=True)
        ]
        self.population = self.scores[0].population

    @property
    def rivals(self) -> dict[str, np.ndarray]:
        """The rules that give everyone the same."""
        names = [f"everyone in {name}" for name in self.names[1:]]
        names = [
            "treating no one",
            *(names if self._held_out.sample.arms else ["treating everyone"]),
        ]
        return dict(zip(names, np.eye(len(names))[:, 1:], strict=True))

    def sequential(self, split: Split) -> np.ndarray:
        """The predicted net gains of a split's judged rows."""
        if not self._held_out.sample.arms:
            return self._net([split.effects])
        sample, fold = self._held_out.sample, np.maximum(split.fold, 0)
        return self._net(
            [
                sequential_effects(self._estimator, pair, fold[rows], sample, fold).effects
                for rows, pair in self._pairs
            ]
        )

    @cached_property
    def held_out(self) -> np.ndarray:
        """Those of every row, from models that never saw it."""
        if not self._held_out.sample.arms:
            return self._net([self._held_out.effects])
        columns = [model.predict(self._held_out.sample.x) for model in self._models]
        for column, model, (rows, _) in zip(columns, self._models, self._pairs, strict=True):
            column[rows] = model.predict_held_out()
        return self._net(columns)

    def new(self, x: pd.DataFrame) -> np.ndarray:
        models = self._models if self._held_out.sample.arms else [self._estimator]
        return self._net([model.predict(x) for model in models])

    def effects(self, gains: np.ndarray) -> dict[str, np.ndarray]:
        """With several arms, each one's predicted effect."""
        effects = self._sign * (gains + self._costs).T if self._held_out.sample.arms else ()
        return {f"cate_{name}": own for name, own in zip(self.names[1:], effects, strict=False)}

    def _net(self, effects: list[np.ndarray]) -> np.ndarray:
        return self._sign * np.column_stack(effects) - self._costs

    @property
    def _estimator(self) -> CateEstimator:
        assert self._held_out.model is not None
        return self._held_out.model()

    @cached_property
    def _pairs(self) -> list[tuple[np.ndarray, Sample]]:
        """Each arm with the controls, as a sample of its own."""
        sample, pairs = self._held_out.sample, []
        assert sample.arms is not None
        for name, score in zip(self.names[1:], self.scores, strict=True):
            rows = np.isin(sample.arms.number, (0, sample.arms.names.index(name))) & (
                score.mass > 0
            )
            pairs.append((rows, sample.subset(rows).refitted(known_propensity=None, assigned=None)))
        return pairs

    @cached_property
    def _models(self) -> list[CateEstimator]:
        return [self._estimator.clone().fit(pair) for _, pair in self._pairs]


def _costs(cost: Any, names: list[str], arms: tuple[str, ...]) -> np.ndarray:
    if not isinstance(cost, dict):
        return np.full(len(names), float(cost or 0))
    if not arms:
        raise InputError("analysis.policy.cost has a cost for each arm, which needs data.arms.")
    by_name = {str(name): float(value) for name, value in cost.items()}
    for name in by_name.keys() - set(arms):
        raise unknown("arm in analysis.policy.cost:", name, arms)
    return np.array([by_name.get(name, 0.0) for name in names])
