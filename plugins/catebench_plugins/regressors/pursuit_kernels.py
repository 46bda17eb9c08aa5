"""The two inner loops of the pursuit: screening new factors, and stepwise regression."""

from typing import Any, NamedTuple

import numpy as np

from catebench.trees.binning import BINS, Binning
from catebench.trees.jit import kernel, step
from catebench_plugins.regressors.columns import Training

LINE, STEP, HINGE = SHAPES = 0, 1, 2
SMALLEST_SIDE = 0.003  # of a parent's weight, on either side of a knot
MAX_STEPS = 200


class Binned(NamedTuple):
    """The covariates in bins. A dummy lists the rows of its rarer value, which are often few."""

    centres: np.ndarray  # by covariate and bin
    n_bins: np.ndarray
    numbers: np.ndarray  # the covariates that are no dummies
    codes: np.ndarray  # and their bins, by row
    dummies: np.ndarray
    rare_bin: np.ndarray
    rare_rows: np.ndarray  # those of dummy i are from starts[i] up to starts[i + 1]
    starts: np.ndarray


def binned(data: Training) -> tuple[Binned, list[np.ndarray]]:
    """Also each covariate's cuts."""
    numbers, dummies = np.flatnonzero(~data.is_dummy), np.flatnonzero(data.is_dummy)
    ends, x = data.scaling.ends, data.x[numbers]
    centres, cuts = np.zeros((len(data.x), BINS)), list(ends.mean(axis=0)[:, None])
    centres[:, :2] = ends.T
    binning = Binning(x.T, np.zeros(len(numbers), int))
    codes = binning.codes(x.T)
    for index, column, own, values in zip(numbers, binning.columns, codes.T, x, strict=True):
        cuts[index] = np.asarray(column.cuts)
        centres[index] = np.bincount(own, values, BINS) / np.bincount(own, minlength=BINS).clip(1)

    # The covariates are centred, so the rarer value is the one further from zero.
    rare_bin = ends.sum(axis=0)[dummies] > 0
    places = np.flatnonzero((data.x > 0)[dummies] == rare_bin[:, None])
    starts = places.searchsorted(np.arange(len(dummies) + 1) * len(codes))
    rare = dummies, rare_bin.astype(int), (places % len(codes)).astype(np.uint32), starts
    return Binned(centres, np.array([len(c) + 1 for c in cuts]), numbers, codes, *rare), cuts


@kernel
def screen(
    bins: Binned, parent: np.ndarray, residual: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """By covariate and shape, the most that a factor on the parent would explain, and its knot.

    It works on bins, and allows for no other terms than the parent and its line.
    """
    # A complex number adds a score and a weight at once.
    pairs, total = np.zeros(len(parent), np.complex128), 0j
    sums = np.zeros((len(bins.numbers), BINS), np.complex128)
    for row in range(len(parent)):
        if parent[row]:
            own = weight[row] * parent[row]
            pairs[row] = pair = complex(own * residual[row], own * parent[row])
            total += pair
            for index in range(len(sums)):
                sums[index, bins.codes[row, index]] += pair
    shape = len(bins.n_bins), len(SHAPES)
    gains, knots, two = np.zeros(shape), np.zeros(shape, np.int64), np.empty(2, np.complex128)
    for index, column in enumerate(bins.numbers):
        own_sums = sums[index, : bins.n_bins[column]]
        _best_knots(own_sums, bins.centres[column], gains[column], knots[column])
    for index, column in enumerate(bins.dummies):
        rare: Any = 0j
        for row in bins.rare_rows[bins.starts[index] : bins.starts[index + 1]]:
            rare += pairs[row]
        two[bins.rare_bin[index]], two[1 - bins.rare_bin[index]] = rare, total - rare
        _best_knots(two, bins.centres[column], gains[column], knots[column])
    return gains, knots


@step
def _best_knots(sums: np.ndarray, x: np.ndarray, gains: np.ndarray, knots: np.ndarray) -> None:
    """With r the scores and w the weights, `rx` is the sum of r x, and so on."""
    all_r = all_w = all_rx = all_wx = all_wxx = 0.0
    for b in range(len(sums)):
        all_r, all_rx = all_r + sums[b].real, all_rx + sums[b].real * x[b]
        all_w, all_wx = all_w + sums[b].imag, all_wx + sums[b].imag * x[b]
        all_wxx += sums[b].imag * x[b] * x[b]
    mean = all_wx / all_w
    spread, trend = all_wxx - mean * all_wx, all_rx - mean * all_r
    if not spread > 1e-9 * all_w:
        return
    gains[LINE] = trend * trend / spread
    r = w = rx = wx = wxx = 0.0
    for b in range(len(sums) - 1):
        r, rx = r + sums[b].real, rx + sums[b].real * x[b]
        w, wx, wxx = w + sums[b].imag, wx + sums[b].imag * x[b], wxx + sums[b].imag * x[b] * x[b]
        if min(w, all_w - w) < SMALLEST_SIDE * all_w:
            continue
        knot = (x[b] + x[b + 1]) / 2
        for shape in (STEP, HINGE):
            # Below the knot, the factor f is 1 or knot - x.
            a, c = (1.0, 0.0) if shape == STEP else (knot, -1.0)
            rf, wf, wxf = a * r + c * rx, a * w + c * wx, a * wx + c * wxx
            with_line = wxf - mean * wf
            size = a * wf + c * wxf - wf * wf / all_w - with_line * with_line / spread
            score = rf - all_r * wf / all_w - with_line * trend / spread
            if size > 1e-6 * all_w and score * score > gains[shape] * size:
                gains[shape], knots[shape] = score * score / size, b


@kernel
def stepwise(
    gram: np.ndarray, n_present: int, costs: np.ndarray, n_rows: int
) -> tuple[np.ndarray, np.ndarray]:
    """Which columns stay, and their coefficients. The target is the last column of `gram`.

    From the first `n_present`, it drops a column whose F statistic is below its cost, or else adds
    the one whose statistic exceeds it most.
    """
    last, chosen, sizes = len(costs), np.zeros(len(costs), np.bool_), np.empty(len(gram))
    for column in range(len(gram)):
        sizes[column] = gram[column, column]
    for column in range(n_present):
        if gram[column, column] > 1e-7 * sizes[column]:
            _toggle(gram, chosen, column)
    for _ in range(MAX_STEPS):
        count = chosen.sum()
        noise = max(gram[last, last], 1e-9 * sizes[last]) / (n_rows - count)
        best, to_add, worst, to_drop = 1e-3, -1, 1e-3, -1
        for column in range(last):
            surplus = gram[column, last] ** 2 / abs(gram[column, column]) / noise - costs[column]
            if chosen[column]:
                if -surplus > worst:
                    worst, to_drop = -surplus, column
            # Among equals the first wins, whatever the rounding.
            elif surplus > best * (1 + 1e-7) and gram[column, column] > 1e-5 * sizes[column]:
                best, to_add = surplus, column
        if to_drop < 0 and (to_add < 0 or count >= n_rows // 4):
            break
        _toggle(gram, chosen, to_add if to_drop < 0 else to_drop)
    return chosen, gram[last, :last]


@kernel
def _toggle(gram: np.ndarray, chosen: np.ndarray, column: int) -> None:
    """The sweep operator, which takes a column into the regression or out of it."""
    pivot, row, sign = gram[column, column], gram[column].copy(), -1 if chosen[column] else 1
    for first in range(len(row)):
        factor, changed = row[first] / pivot, gram[first]
        for second in range(len(row)):
            changed[second] -= factor * row[second]
    for other in range(len(row)):
        gram[other, column] = gram[column, other] = sign * row[other] / pivot
    gram[column, column], chosen[column] = -1 / pivot, not chosen[column]
