"""How a single tree describes itself to the analyses."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Node:
    """One node of the list that `CateEstimator.tree_nodes` returns.

    The root comes first, a parent before its children, and a split has two children.

    Attributes:
        rows: The positions in the training sample of the node's rows. For valid errors, give
            only rows that had no part in growing the tree.
        parent: The parent's position in the list; -1 for the root.
        covariate: The covariate that the parent splits on.
        rule: The condition that leads here from the parent, such as "age <= 30". It is shown in
            reports, so it should name no rare level and no one's exact value.
        estimate: The node's `Estimate`. By default, the mean doubly robust score of its rows.
        neighbours: How many matches each row gets when the node's balance is measured.
        is_matched: Whether its estimate comes from matching, whose balance is then checked.
    """

    rows: np.ndarray
    parent: int = -1
    covariate: str = ""
    rule: str = "everyone"
    estimate: Any = None
    neighbours: int = 4
    is_matched: bool = False
