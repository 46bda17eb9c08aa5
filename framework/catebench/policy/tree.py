"""The tree of a given depth whose leaves' actions earn the most."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from catebench.core.errors import InputError
from catebench.core.parallel import threads
from catebench.core.setting_checks import MAX_LEAF, require_count
from catebench.data.schema import Schema
from catebench.policy.cuts import Cut, ladders
from catebench.policy.search import Rows, leaf_value, values_by_cut

MAX_DEPTH = 3
BINS = (256, 128, 64, 32, 16)  # The default is the first that leaves no more than these cuts:
USUAL_CUTS = {1: 100_000, 2: 3200, 3: 700}
MAX_STEPS = 10**11  # about a minute
MAX_PAIRS = 10**8  # of cuts, times the lanes: about a gigabyte


@dataclass(frozen=True, eq=False)
class Branch:
    action: int  # the best for all its rows
    cut: Cut | None = None
    children: tuple[Branch, ...] = ()  # left and right


@dataclass(frozen=True, eq=False, repr=False)
class PolicyTree:
    """A rule that assigns an action to each row. Printed, it lists its leaves."""

    schema: Schema
    root: Branch

    def predict(self, x: Any) -> np.ndarray:
        """For each row, the column of `rewards` that the rule chooses."""
        return self.actions(self.schema.codes(_as_frame(x)))

    def actions(self, codes: np.ndarray) -> np.ndarray:
        actions = np.zeros(len(codes), int)
        for branch, _, _, rows in self.walk(codes):
            actions[rows] = branch.action
        return actions

    def walk(self, codes: np.ndarray) -> Iterator[tuple[Branch, int, list[str], np.ndarray]]:
        """From the root down: each branch, its parent's place, its conditions and its rows."""
        queue: list[Any] = [(self.root, -1, [], np.arange(len(codes)))]
        for place, (branch, parent, path, rows) in enumerate(queue):
            yield branch, parent, path, rows
            if cut := branch.cut:
                name, is_left = str(self.schema.names[cut.covariate]), cut.goes_left(codes)[rows]
                for child, side in zip(branch.children, (True, False), strict=True):
                    words = cut.words(self.schema, name, side)
                    queue.append((child, place, [*path, words], rows[is_left == side]))

    def __repr__(self) -> str:
        return "\n".join(
            f"{' and '.join(path) or 'everyone'}: action {branch.action}"
            for branch, _, path, _ in self.walk(np.empty((0, len(self.schema.names))))
            if not branch.children
        )


def policy_tree(
    x: Any, rewards: Any, depth: int = 2, min_leaf: int = 1, bins: int | None = None
) -> PolicyTree:
    """Find the tree with the greatest total reward, by exhaustive search.

    A split compares a number with a cut, or takes one level of a category from the rest. Missing
    values go to whichever side is better. Of equally good trees, the shallowest is returned.

    Args:
        x: A frame of covariates.
        rewards: An array with a row for each row of `x`, and a column for each action.
        depth: The most questions on the way to a leaf, from 1 to 3.
        min_leaf: The fewest rows in a leaf.
        bins: A number with more values than this is cut at its quantiles. By default 256, halved
            as far as 16 while that leaves over 3,200 cuts in all, or 700 at depth 3.

    Returns:
        The tree. Its `predict(x)` gives the chosen action's column.

    Raises:
        InputError: The input cannot be used, or the search would take over about a minute.
    """
    require_count("depth", depth, 1, MAX_DEPTH)
    require_count("min_leaf", min_leaf, 1, MAX_LEAF)
    if bins is not None:
        require_count("bins", bins, 2, 10_000)
    frame = _as_frame(x)
    try:
        rewards = np.asarray(rewards, dtype=float)
    except TypeError, ValueError:
        raise InputError("rewards must be an array of numbers, with a column per action.") from None
    if rewards.ndim != 2 or rewards.shape[1] < 2 or len(rewards) != len(frame) or not frame.size:
        raise InputError(
            f"rewards has the shape {rewards.shape}, and x {frame.shape}. Give a row of rewards "
            "for each row of x, and a column for each of at least two actions."
        )
    if not np.isfinite(rewards).all():
        raise InputError("rewards holds missing or infinite values. Drop those rows.")
    lanes = rewards.shape[1] - (min_leaf == 1)
    check_size(len(frame), frame.shape[1], frame.shape[1], depth, lanes)
    schema = Schema.of(frame)
    search = Search(schema, schema.codes(frame), depth, bins, lanes)
    with threads(None):
        return search.best(rewards, np.ones(len(frame)), min_leaf * (min_leaf > 1))


class Search:
    """The cuts of some rows, for any rewards. `prefix` names the settings in a refusal."""

    def __init__(
        self,
        schema: Schema,
        codes: np.ndarray,
        depth: int,
        bins: int | None,
        n_lanes: int,
        prefix: str = "",
    ) -> None:
        columns = int(np.maximum(schema.levels, 1).sum())
        check_size(len(codes), columns, columns, depth, n_lanes, prefix)
        for count in [bins] if bins else BINS:
            found = list(ladders(schema, codes, count))
            self._cuts = [cut for cuts, _ in found for cut in cuts]
            if len(self._cuts) <= USUAL_CUTS[depth]:
                break
        check_size(len(codes), len(found), len(self._cuts), depth, n_lanes, prefix)
        self._schema, self.codes, self._depth = schema, codes, depth
        self._starts = np.cumsum([0, *(len(cuts) + 1 for cuts, _ in found)])
        self._bins = np.empty((len(codes), len(found)), np.uint32)
        for column, (_, position) in enumerate(found):
            self._bins[:, column] = self._starts[column] + position

    def best(self, rewards: np.ndarray, sizes: np.ndarray, least: float) -> PolicyTree:
        """The `sizes` of a leaf's rows must add up to `least`."""
        gains = rewards[:, 1:] - rewards[:, :1]
        lanes = np.ascontiguousarray(np.column_stack([gains, sizes]) if least else gains)
        every = Rows(self._bins, self._starts, lanes, max(least - 1e-6, 0.0))
        rounding = 1e-11 * np.abs(gains).sum()

        def grow(chosen: np.ndarray, depth: int) -> Branch:
            rows, best = every.take(chosen), None
            action, reached = int(rewards[chosen].sum(axis=0).argmax()), leaf_value(rows)
            for levels in range(1, depth + 1) if self._cuts else ():
                values = values_by_cut(rows, levels)
                if values.max() > reached + rounding:
                    reached = values.max()
                    best = self._cuts[np.argmax(values >= reached - rounding / 2)], levels
            if best is None:
                return Branch(action)
            is_left = best[0].goes_left(self.codes)[chosen]
            children = grow(chosen[is_left], best[1] - 1), grow(chosen[~is_left], best[1] - 1)
            return Branch(action, best[0].rounded(self.codes), children)

        return PolicyTree(self._schema, grow(np.arange(len(rewards)), self._depth))


def check_size(
    rows: int, columns: int, cuts: int, depth: int, lanes: int, prefix: str = ""
) -> None:
    steps = rows * columns**depth / 2 ** (depth - 1) + 10 * cuts**depth
    if lanes * steps > MAX_STEPS or (depth > 1 and lanes * cuts**2 > MAX_PAIRS):
        raise InputError(
            f"A policy tree of depth {depth} on {rows:,} rows, {columns:,} columns and at least "
            f"{cuts:,} cuts would take too long. Lower {prefix}depth or {prefix}bins, or name "
            f"fewer covariates in {prefix + 'covariates' if prefix else 'x'}."
        )


def _as_frame(x: Any) -> pd.DataFrame:
    if isinstance(x, np.ndarray) and x.ndim == 2:
        return pd.DataFrame(x).add_prefix("x")
    if not isinstance(x, pd.DataFrame):
        raise InputError("x must be a pandas DataFrame, or an array with a column per covariate.")
    if not x.columns.is_unique:
        raise InputError("Some columns of x share a name. Rename them.")
    return x
