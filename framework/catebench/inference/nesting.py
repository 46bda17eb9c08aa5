"""Whether the CATEs explain the difference between the two outcome distributions.

Strittmatter (2019), Section 6 and Appendix E.
"""

from collections.abc import Iterable

import numpy as np

from catebench.stats.quantiles import Distribution

Pair = tuple[Distribution, Distribution]


def potential_and_simulated(
    outcome: np.ndarray, treatment: np.ndarray, effects: np.ndarray, weight: np.ndarray
) -> tuple[Pair, Pair]:
    """For Y(0) and Y(1): the arm's own outcomes, and the other arm's moved by their effects."""
    treated, control = treatment == 1, treatment == 0
    return (
        (
            Distribution(outcome[control], weight[control]),
            Distribution((outcome - effects)[treated], weight[treated]),
        ),
        (
            Distribution(outcome[treated], weight[treated]),
            Distribution((outcome + effects)[control], weight[control]),
        ),
    )


def ks_statistic(pair: Pair, centre: Pair | None = None) -> float:
    """The supremum of |F - F_simulated| over all jump points, less `centre`'s difference."""
    points = np.concatenate([part.values for part in (*pair, *(centre or ()))])
    difference = pair[0].cdf(points) - pair[1].cdf(points)
    if centre is not None:
        difference -= centre[0].cdf(points) - centre[1].cdf(points)
    return float(np.abs(difference).max())


def ks_test(
    original: tuple[Pair, Pair],
    draws: Iterable[tuple[Pair, Pair]],
    centre: tuple[Pair, Pair] | None = None,
) -> dict[str, float]:
    """ks_0, ks_1 and their larger one, with p-values from the recentred bootstrap draws."""
    names = ("ks_0", "ks_1", "ks_max")
    observed = [ks_statistic(pair) for pair in original]
    observed.append(max(observed))
    results = dict(zip(names, observed, strict=True))
    drawn = [
        [ks_statistic(*pairs) for pairs in zip(draw, centre or original, strict=True)]
        for draw in draws
    ]
    if drawn:
        statistics = np.column_stack([drawn, np.max(drawn, axis=1)])
        p_values = (1 + (statistics >= np.array(observed) - 1e-12).sum(axis=0)) / (len(drawn) + 1)
        results |= {f"{name}_p": float(p) for name, p in zip(names, p_values, strict=True)}
    return results
