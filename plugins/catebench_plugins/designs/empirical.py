"""The empirical Monte Carlo, after Knaus, Lechner and Strittmatter (2021)."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit

from catebench import Design, Draw, InputError, Sample
from catebench.contracts.design import DesignInput
from catebench.core.errors import require_choice
from catebench.core.randomness import derive_seed, generator
from catebench.core.setting_checks import require_count, require_number
from catebench.data.validation import MAX_ROWS, MIN_CLUSTERS, MIN_CLUSTERS_PER_ARM
from catebench.fitting.forest_learner import ForestLearner
from catebench.stats.averages import (
    count_clusters,
    mean_with_error,
    weighted_mean,
    weighted_variance,
)
from catebench.stats.ridge import standardised
from catebench_plugins.designs.planting import Planted, outcome_bounds
from catebench_plugins.designs.shapes import SHAPES, effect_shape, linear_index

DEFAULT_ROWS = 4000


class Empirical(Design):
    """Real covariates and real untreated outcomes, with a synthetic effect and assignment.

    `strength` is the standard deviation of the CATE (for `constant`, its size) and `noise` that
    of individual effects around it, both in standard deviations of the outcome. `n` counts the
    training rows. `assignment` is random, selective, or auto: random if the data are a trial.
    """

    def __init__(
        self,
        shape: str = "sine",
        strength: float = 0.25,
        noise: float = 0.0,
        assignment: str = "auto",
        treated_share: float = 0.5,
        n: int | None = None,
        n_validation: int = 4000,
        bounds: list[float | None] | None = None,
    ) -> None:
        self.shape = shape
        self.strength = strength
        self.noise = noise
        self.assignment = assignment
        self.treated_share = treated_share
        self.n = n
        self.n_validation = n_validation
        self.bounds = bounds

    def check_settings(self) -> None:
        require_choice("design.shape", self.shape, SHAPES)
        require_choice("design.assignment", self.assignment, ["auto", "random", "selective"])
        require_number("design.treated_share", self.treated_share, 0.005, 0.995)
        require_number("design.strength", self.strength, -1000, 1000)
        require_number("design.noise", self.noise, 0, 1000)
        require_count("design.n_validation", self.n_validation, 1, MAX_ROWS)
        if self.n is not None:
            require_count("design.n", self.n, 1, MAX_ROWS)
        if self.bounds is not None:
            if not isinstance(self.bounds, list | tuple) or len(self.bounds) != 2:
                raise InputError("design.bounds takes two values, such as [0,100] or [0,null].")
            for bound in filter(None, self.bounds):
                require_number("design.bounds", bound, -np.inf)

    def prepare(self, setting: DesignInput) -> Callable[[int], Draw]:
        assert setting.study is not None
        # With the default forests, so that the truth and the draws do not depend on `nuisance`.
        real = setting.adopt(setting.study.sample, "population").refitted(learner=ForestLearner())
        study = replace(setting.study, synthetic=True)
        population, is_trial = real.subset(real.treatment == 0), _is_trial(real)

        scale = weighted_variance(population.outcome, population.weight) ** 0.5
        shape = effect_shape(self.shape, real, is_trial, derive_seed(setting.seed, "shape"))
        bounds = outcome_bounds(real.outcome, self.bounds)
        cate, noise = self.strength * scale * shape, self.noise * scale
        planted = Planted.within(bounds, population.outcome, cate, noise)

        by_cluster = real.is_assigned_by_cluster
        unit = population.cluster if by_cluster else np.arange(len(population))
        is_random = is_trial if self.assignment == "auto" else self.assignment == "random"
        index = np.zeros(len(real)) if is_random else _selection(real, is_trial, by_cluster)
        propensity = _shifted(index[real.treatment == 0], population.weight, self.treated_share)

        def simulate(rows: np.ndarray, *scope: str | int) -> Sample:
            rng = generator(setting.seed, "assignment", *scope)
            treatment = _assign(propensity[rows], unit[rows], population.cluster[rows], rng)
            known = np.full(len(rows), self.treated_share) if is_random else None
            outcome = planted.outcome(rows, treatment, rng)
            drawn = population.subset(rows)
            drawn = drawn.refitted(treatment=treatment, outcome=outcome, known_propensity=known)
            return setting.adopt(drawn, *scope)

        judged, pool, size = self._split(population.cluster, generator(setting.seed, "split"))
        validation = simulate(judged, "validation")

        def draw(replication: int) -> Draw:
            rng = generator(setting.seed, "clusters", replication)
            rows = pool[_draw_clusters(population.cluster[pool], size, rng)]
            sample = simulate(rows, "training", replication)
            return Draw(study, sample, validation, planted.cate[judged], planted.cate[rows])

        return draw

    def _split(
        self, cluster: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, int]:
        """The validation rows, the rows left to draw from, and the size of a draw."""
        if (count := cluster.max() + 1) < 2 * MIN_CLUSTERS:
            raise InputError(
                f"design=empirical needs {2 * MIN_CLUSTERS} untreated clusters or rows, and the "
                f"data have {count}. Use design=observed."
            )
        size = min(self.n_validation, len(cluster) // 3)
        judged = _draw_clusters(cluster, size, rng, most=count - MIN_CLUSTERS)
        pool = np.flatnonzero(~judged)
        if self.n is not None and not 0 < self.n <= len(pool):
            raise InputError(
                f"design.n is {self.n}, but {len(pool):,} untreated rows are left beside the "
                "validation sample. Lower design.n or design.n_validation."
            )
        # A panel's information is in its clusters, so the default counts those.
        usual = DEFAULT_ROWS * min(len(cluster) / count, 5)
        return np.flatnonzero(judged), pool, self.n or int(min(usual, 0.8 * len(pool)))


def _is_trial(sample: Sample) -> bool:
    """Declared random, or the held-out propensity predicts no better than the treated share."""
    if sample.is_simple_trial:
        return True
    d, share = sample.treatment, sample.treated_share
    gain = (d - share) ** 2 - (d - sample.propensity) ** 2
    mean, error = mean_with_error(gain, sample.weight, sample.cluster)
    return mean < max(2 * error, 0.01 * share * (1 - share))


def _selection(real: Sample, is_trial: bool, by_cluster: bool) -> np.ndarray:
    columns = standardised(real.schema.matrix(real.x))
    if by_cluster:
        # A cluster's assignment may depend only on what each of its rows shows.
        columns = columns * _constant_within(columns, real.cluster)
    return columns @ linear_index(real, columns, is_trial)


def _constant_within(columns: np.ndarray, cluster: np.ndarray) -> np.ndarray:
    first = np.unique(cluster, return_index=True)[1]
    return (columns == columns[first][cluster]).all(axis=0)


def _shifted(index: np.ndarray, weight: np.ndarray, share: float) -> np.ndarray:
    """A propensity with the given mean, whose log odds are the index, cut at 2.5 deviations."""
    from scipy.optimize import brentq

    index = np.clip(standardised(index, weight), -2.5, 2.5)
    shift = brentq(lambda shift: weighted_mean(expit(index + shift), weight) - share, -20, 20)
    return expit(index + shift)


def _draw_clusters(
    cluster: np.ndarray, size: int, rng: np.random.Generator, most: int | None = None
) -> np.ndarray:
    """A mask of random whole clusters that hold about `size` rows."""
    cluster = pd.factorize(cluster)[0]
    order = rng.permutation(cluster.max() + 1)
    count = int(np.searchsorted(np.cumsum(np.bincount(cluster)[order]), size)) + 1
    return np.isin(cluster, order[: max(count, MIN_CLUSTERS)][:most])


def _assign(
    propensity: np.ndarray, unit: np.ndarray, cluster: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    for _ in range(100):
        treated = rng.random(unit.max() + 1)[unit] < propensity
        if min(count_clusters(cluster[arm]) for arm in (treated, ~treated)) >= MIN_CLUSTERS_PER_ARM:
            return treated.astype(float)
    raise InputError(
        f"A draw of {len(unit)} rows leaves an arm nearly empty. "
        "Raise design.n, or move design.treated_share towards 0.5."
    )
