"""Blocks: groups of units within which treatment was assigned, each with its own treated share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from catebench.data.assignment import Assignment, Grouping, mean_by
from catebench.data.validation import MIN_CLUSTERS
from catebench.stats.dispersion import Dispersion

FALSE_FINDS = 0.002  # the chance of each of the three signs, in a study without blocks
LEARNABLE_SIZE = 200  # A learner finds the propensity of levels with this many units by itself.


@dataclass(frozen=True, eq=False)
class Blocks:
    name: str
    columns: tuple[Any, ...]  # the covariates that name them
    level: np.ndarray  # each row's block
    # The rows that share a fixed effect in the outcome: a large block, or all the small ones that
    # have one treated share. A small block's own mean would hide differences in effect within it.
    stratum: np.ndarray

    def take(self, rows: np.ndarray) -> Blocks:
        return replace(self, level=self.level[rows], stratum=self.stratum[rows])

    def levels_of(
        self, outcome: np.ndarray, treatment: np.ndarray, weight: np.ndarray
    ) -> np.ndarray:
        """Each row's fixed effect, from a regression of the outcome on the treatment."""
        within = weight * (treatment - mean_by(self.stratum, treatment, weight))
        effect = within @ outcome / (within @ treatment or 1)
        levels = mean_by(self.stratum, outcome - effect * treatment, weight)
        return levels - np.average(levels, weights=weight)


def blocks_and_clusters(grouping: Grouping, rows: Assignment) -> tuple[Blocks, np.ndarray]:
    """The blocks, and clusters that keep the small ones whole.

    Within a small block, one unit's arm gives away the others'. They must therefore stay together
    in every split, and their errors are summed as a cluster's are.
    """
    from scipy.sparse import coo_array, csgraph

    level = pd.factorize(grouping.level)[0]
    count = level.max() + 1
    is_small = (np.bincount(level[rows.first_rows], minlength=count) < 4 * np.sqrt(count))[level]
    by_share = count + pd.factorize(rows.treated_shares(level).round(2))[0]
    blocks = Blocks(grouping.name, grouping.columns, level, np.where(is_small, by_share, level))

    size = count + rows.cluster.max() + 1
    links = level[is_small], count + rows.cluster[is_small]
    graph = coo_array((np.ones(is_small.sum()), links), shape=(size, size))
    joined = pd.factorize(csgraph.connected_components(graph)[1][count + rows.cluster])[0]
    return blocks, joined if joined.max() + 1 >= MIN_CLUSTERS else rows.cluster


def propensity_within(blocks: Blocks, rows: Assignment) -> np.ndarray | None:
    """A known propensity that is one number in each block gives way to its treated share."""
    known = rows.propensity
    if known is None or not np.allclose(known, mean_by(blocks.level, known)):
        return known
    shares = rows.treated_shares(blocks.level)
    return shares if (shares % 1).all() else None


def undeclared_blocks(
    measured: Sequence[tuple[Grouping, Dispersion]], rows: Assignment
) -> Grouping | None:
    """The grouping that acts most like blocks, if any does beyond chance."""
    from scipy.special import ndtri

    def strength(grouping: Grouping, found: Dispersion) -> float:
        is_learnable = len(rows.first_rows) / (grouping.level.max() + 1) >= LEARNABLE_SIZE
        # Clusters with many one-armed levels are a panel, whose covariates explain its treatment.
        if not rows.has_independent_units and found.mixed < 0.9:
            return 0
        if found.alone > 0.1 or not found.mixed or (is_learnable and rows.has_independent_units):
            return 0
        return max(found.over - 1, found.under, found.with_outcome)  # The first has a long tail.

    best = max(measured, key=lambda pair: strength(*pair), default=None)
    if best is None or strength(*best) < -ndtri(FALSE_FINDS / len(measured)):
        return None
    return replace(best[0], name=f"{best[0].name} (found in the data)")
