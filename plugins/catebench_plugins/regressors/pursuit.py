"""A search for a few products of lines, hinges and steps, after Friedman's (1991, 1993) MARS.

Where the noise is small and few covariates matter, it comes nearer the truth than trees do. Where
the noise is large it finds little, and stops at once.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from catebench.contracts.regressor import Predictor, Problem, Regressor
from catebench.core.randomness import generator
from catebench_plugins.regressors.columns import Scaling, Training
from catebench_plugins.regressors.noise import Noise, inflation
from catebench_plugins.regressors.pursuit_kernels import (
    HINGE,
    LINE,
    SHAPES,
    STEP,
    binned,
    screen,
    stepwise,
)

MAX_COLUMNS, MAX_ROWS, MAX_FACTORS, MAX_PASSES = 200, 30_000, 3, 25
# In each pass: the parents that are screened, the finds that are tried, and the variants.
N_PARENTS, N_FINDS, N_VARIANTS = 12, 25, 60
# The F statistic that a term must reach: about twice the log of the number of terms like it.
TERM_COST, FACTOR_COST, KNOT_COST, ARM_COST = 2, 5, 3, 1
TREATMENT = -1  # its row among the covariates


class Factor(NamedTuple):
    column: int
    shape: int
    knot: float = 0.0
    is_above: bool = True  # the side of the knot on which it is not zero

    def __call__(self, x: np.ndarray | dict[int, np.ndarray]) -> np.ndarray:
        values = x[self.column]
        if self.shape == LINE:
            return values
        beyond = values - self.knot if self.is_above else self.knot - values
        return np.maximum(beyond, 0) if self.shape == HINGE else beyond > 0

    @property
    def sides(self) -> list[Factor]:
        return [self] if self.shape == LINE else [self._replace(is_above=s) for s in (True, False)]


Term = tuple[Factor, ...]  # in order
ARMS = [(side,) for side in Factor(TREATMENT, STEP, 0.5).sides]


class _Values(dict[Term, np.ndarray]):
    """Each term's values on some rows, computed when first asked for."""

    def __init__(self, x: np.ndarray) -> None:
        self.x, self[()] = x, np.ones(x.shape[1])

    def __missing__(self, term: Term) -> np.ndarray:
        self[term] = self[term[:-1]] * term[-1](self.x)
        return self[term]


@dataclass(frozen=True, eq=False)
class PursuitFit:
    scaling: Scaling
    intercept: float
    terms: Sequence[Term]
    coefficients: np.ndarray
    bounds: tuple[float, float]  # A product can grow wild where the data had no rows.

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        used = list({factor.column for term in self.terms for factor in term} - {TREATMENT})
        x = dict(zip(used, self.scaling.take(np.array(used, int))(matrix), strict=True))
        x[TREATMENT] = matrix[:, -1]
        total = np.full(len(matrix), self.intercept)
        for term, part in zip(self.terms, self.coefficients, strict=True):
            for factor in term:
                part = part * factor(x)
            total += part
        return total.clip(*self.bounds)


class Pursuit(Regressor):
    """Products of up to three lines, hinges and steps, chosen stepwise."""

    is_thread_safe = True

    def fit_fold(self, problem: Problem, held: int) -> Predictor:
        rng = generator(problem.seed, "pursuit", held)
        if (count := len(problem.rows(held))) > MAX_ROWS:
            drawn = rng.random(problem.cluster.max() + 1) < MAX_ROWS / count
            problem = replace(problem, weight=problem.weight * drawn[problem.cluster])
        if (data := Training.of(problem, held, MAX_COLUMNS, reach=6)) is None:
            return problem.flat(held)
        search, stale = _Search(data, rng), 0
        for index in range(MAX_PASSES):
            stale = stale + 1 if search.advance(index) < 5 else 0
            if stale > (len(search.terms) > 8):
                break
        margin = np.ptp(data.target) / 4
        bounds = data.target.min() - margin, data.target.max() + margin
        return PursuitFit(data.scaling, search.intercept, search.terms, search.slopes, bounds)


class _Search:
    def __init__(self, data: Training, rng: np.random.Generator) -> None:
        self._data, self._rng, self._arms = data, rng, [] if data.treatment is None else ARMS
        self._bins, self._cuts = binned(data)
        self._values = _Values(
            data.x if data.treatment is None else np.vstack([data.x, data.treatment])
        )
        self._screened: dict[Term, float] = {}  # how much a parent deserves another look
        self.terms: list[Term] = []
        self.intercept, self.slopes = float(np.average(data.target, 0, data.weight)), np.zeros(0)
        self._residual, self._spent = data.target - self.intercept, 0.0
        self._least_noise = 1e-12 * data.target.var()

    def advance(self, index: int) -> float:
        """Try new terms beside the present ones, and return the gain in penalised deviance."""
        data, before, noise = self._data, self._deviance, Noise(self._data, self._residual)
        variants = list(self._variants())
        variants = [variants[i] for i in self._rng.permutation(len(variants))[:N_VARIANTS]]
        tried = [*self.terms, *self._arms[:1], *self._finds(index), *variants]
        tried = [term for term in dict.fromkeys(tried) if term]
        if not tried:
            return 0.0
        columns = np.array([*(self._values[term] for term in tried), data.target])
        means, count = columns @ data.weight / len(data.weight), len(data.weight)
        columns -= means[:, None]
        columns *= noise.root
        inflated = inflation(noise.sums(columns[:-1]))
        costs = np.array([self._cost(term) for term in tried], float)
        chosen, slopes = stepwise(columns @ columns.T, len(self.terms), costs * inflated, count)

        self.terms = [term for term, is_kept in zip(tried, chosen, strict=True) if is_kept]
        self.slopes, self._spent = slopes[chosen], costs[chosen].sum()
        self.intercept = means[-1] - self.slopes @ means[:-1][chosen]
        self._residual = (columns[-1] - self.slopes @ columns[:-1][chosen]) / noise.root
        self._values = _Values(self._values.x)
        return before - self._deviance

    @property
    def _noise(self) -> float:
        return self._data.weight @ self._residual**2 / len(self._residual) + self._least_noise

    @property
    def _deviance(self) -> float:
        return len(self._residual) * np.log(self._noise) + self._spent

    def _cost(self, term: Term) -> int:
        own = _without_arm(term)
        knots = sum(f.shape != LINE and not self._data.is_dummy[f.column] for f in own)
        cost = TERM_COST + FACTOR_COST * len(own) + KNOT_COST * knots + ARM_COST * (own != term)
        return cost if own else 0

    def _finds(self, index: int) -> list[Term]:
        """The best new factors on the constant, on the arms, and on parts of the present terms."""
        always = [(), *self._arms]
        parts = {part for term in self.terms for k in (1, 2, 3) for part in combinations(term, k)}
        parts |= {(s,) for (f, *more) in parts if not more and f.shape == STEP for s in f.sides}
        parents = [p for p in parts if 0 < len(_without_arm(p)) < MAX_FACTORS]
        parents.sort(key=lambda parent: (-self._screened.get(parent, np.inf), len(parent), parent))
        found, noise = list[Any](), self._noise
        for parent in always + parents[:N_PARENTS]:
            rows = self._values[parent], self._residual, self._data.weight
            gains, knots = screen(self._bins, *rows)
            gains = (gains.ravel() / noise).round(5)
            self._screened[parent] = gains.max() - 2 * index
            for best in np.argsort(-gains, kind="stable")[: 9 if parent in always else 3]:
                if gains[best] > FACTOR_COST:
                    found.append(
                        (gains[best], parent, *divmod(best, len(SHAPES)), knots.flat[best])
                    )
        found.sort(key=lambda one: -one[0])
        return [term for _, *place in found[:N_FINDS] for term in self._children(*place)]

    def _children(self, parent: Term, column: int, shape: int, place: int) -> list[Term]:
        factors = [] if self._data.is_dummy[column] else [Factor(column, LINE)]
        if shape != LINE or not factors:
            factors += Factor(column, shape or STEP, self._cuts[column][place]).sides
        return [parent, *(tuple(sorted((*parent, factor))) for factor in factors)]

    def _variants(self) -> Iterator[Term]:
        """The present terms in either arm or both, without a factor, or with a knot moved."""
        for term in self.terms:
            yield from (arm + _without_arm(term) for arm in [(), *self._arms])
            for place, factor in enumerate(term):
                yield (others := term[:place] + term[place + 1 :])
                if factor.shape != LINE and factor.column != TREATMENT:
                    cuts = self._cuts[factor.column]
                    move = (-4, -2, -1, -1, 1, 1, 2, 4)[self._rng.integers(8)]
                    if 0 <= (moved := cuts.searchsorted(factor.knot) + move) < len(cuts):
                        yield tuple(sorted((*others, factor._replace(knot=cuts[moved]))))


def _without_arm(term: Term) -> Term:
    return term[1:] if term and term[0].column == TREATMENT else term
