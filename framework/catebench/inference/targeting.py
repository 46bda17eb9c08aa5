"""How much better than average the units do that a rule ranks first (Yadlowsky and others 2025)."""

import numpy as np

HALF_SAMPLES = 200


class Targeting:
    """The TOC curve: the mean score of the top share by priority, less the overall mean.

    Scores are averaged within ties, so the order of the rows does not matter.
    """

    def __init__(
        self, priority: np.ndarray, score: np.ndarray, weight: np.ndarray, shares: np.ndarray
    ) -> None:
        self._order = np.lexsort((weight, -priority))
        ordered = priority[self._order]
        self._tie = np.cumsum(np.append(False, ordered[1:] != ordered[:-1]))
        self._score, self._weight, self._shares = score[self._order], weight, shares

    def estimate(self, chosen: np.ndarray | bool = True) -> np.ndarray:
        """AUTOC, Qini, and then the TOC at each share, among the chosen rows."""
        weight = (self._weight * chosen)[self._order]
        kept = np.flatnonzero(weight)
        weight, tie, score = weight[kept] / weight.sum(), self._tie[kept], self._score[kept]
        mean = np.bincount(tie, weight * score)[tie] / np.bincount(tie, weight)[tie]
        share, gain = np.cumsum(weight), np.cumsum(weight * (mean - np.sum(weight * mean)))
        if tie[0] == tie[-1]:
            gain[:] = 0
        curve = np.interp(self._shares, np.append(0, share), np.append(0, gain)) / self._shares
        return np.concatenate([[np.sum(weight * gain / share), np.sum(weight * gain)], curve])

    def errors(self, cluster: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """From half-samples of clusters. With the same `rng`, all rules meet the same halves."""
        count = cluster.max() + 1
        halves = (rng.permutation(count) < count // 2 for _ in range(HALF_SAMPLES))
        return np.std([self.estimate(half[cluster]) for half in halves], axis=0, ddof=1)
