"""Two kinds of rule. Each gives every row its chance of each treated arm, in a column."""

from dataclasses import dataclass

import numpy as np

from catebench.policy.tree import PolicyTree, Search
from catebench.stats.averages import weighted_mean
from catebench.stats.quantiles import Distribution

_HALVINGS = 8


@dataclass(frozen=True)
class Threshold:
    """It gives a row its best arm, if that arm's predicted net gain is above `least`."""

    least: float = 0.0
    at_least: float = 0.0  # the chance for the rows that are exactly at it

    @classmethod
    def within(cls, budget: float | None, gains: np.ndarray, weight: np.ndarray) -> Threshold:
        best = Distribution(gains.max(axis=1), weight)
        if budget is None or 1 - best.cdf(0) <= budget:
            return cls()
        least = float(best.quantile(1 - budget))
        above, tied = 1 - best.cdf(least), best.cdf(least) - best.below(least)
        return cls(least, float((budget - above) / tied) if tied else 0.0)

    def __call__(self, gains: np.ndarray) -> np.ndarray:
        best = gains.max(axis=1, keepdims=True)
        chance = np.where(best == self.least, self.at_least, best > self.least)
        return chance * np.eye(gains.shape[1])[gains.argmax(axis=1)]


@dataclass(frozen=True, eq=False)
class Rewards:
    """Some rows, as a tree learns from them."""

    gains: np.ndarray  # each arm's weighted score of the net gain
    population: np.ndarray
    sizes: np.ndarray  # each row's share of its cluster


def best_tree(search: Search, rewards: Rewards, least: int, budget: float | None) -> PolicyTree:
    """Under a budget, treatment is given a price, the lowest at which the best tree keeps to it."""

    def priced(price: float) -> tuple[PolicyTree, bool]:
        net = rewards.gains - price * rewards.population[:, None]
        tree = search.best(np.column_stack([np.zeros(len(net)), net]), rewards.sizes, least)
        share = weighted_mean(tree.actions(search.codes) > 0, rewards.population)
        return tree, budget is None or share <= budget + 1e-9

    low, high = 0.0, np.abs(rewards.gains).max(axis=1).sum() / rewards.population.sum()
    tree, fits = priced(low)
    if fits:
        return tree
    while not (found := priced(high))[1]:
        low, high = high, 2 * high
    tree = found[0]
    for _ in range(_HALVINGS):
        candidate, fits = priced(middle := (low + high) / 2)
        tree, low, high = (candidate, low, middle) if fits else (tree, middle, high)
    return tree
