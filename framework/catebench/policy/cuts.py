"""The questions that a policy tree may ask of the covariates."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from catebench.data.schema import Schema
from catebench.stats.quantiles import roundest_between


@dataclass(frozen=True)
class Cut:
    """Rows go left if their value is from `low` to `high`. A level has both at its number."""

    covariate: int
    low: float
    high: float
    takes_missing: bool = False

    def goes_left(self, codes: np.ndarray) -> np.ndarray:
        values = codes[:, self.covariate]
        return np.where(
            np.isnan(values), self.takes_missing, (values >= self.low) & (values <= self.high)
        )

    def rounded(self, codes: np.ndarray) -> Cut:
        """It divides these rows in the same way, and gives no one's value away."""
        above = codes[codes[:, self.covariate] > self.high, self.covariate]
        if self.low > -np.inf or not len(above):
            return self
        return Cut(
            self.covariate, self.low, roundest_between(self.high, above.min()), self.takes_missing
        )

    def words(self, schema: Schema, name: str, is_left: bool) -> str:
        covariate = schema.covariates[self.covariate]
        if self.high == np.inf:
            return f"{name} is {'not ' * is_left}missing"
        if covariate.levels:
            return f"{name} is {'not ' * (not is_left)}{covariate.levels[int(self.low)]}"
        missing = " or missing" * (covariate.has_missing and self.takes_missing == is_left)
        return f"{name} {'<=' if is_left else '>'} {self.high:.15g}{missing}"


def ladders(schema: Schema, codes: np.ndarray, bins: int) -> Iterator[tuple[list[Cut], np.ndarray]]:
    """Lists of cuts, each with more rows on the left than the last, and each row's bin in them.

    A number with missing values has two lists, with those on either side. A level has its own.
    """
    for index, (covariate, values) in enumerate(zip(schema.covariates, codes.T, strict=True)):
        is_missing = np.isnan(values)
        if covariate.has_missing:
            yield [Cut(index, -np.inf, np.inf)], 1 * is_missing
        if covariate.levels:
            for level in range(len(covariate.levels)):
                yield [Cut(index, level, level)], 1 * (values != level)
            continue
        ordered = np.sort(values[~is_missing])
        if len(tops := np.unique(ordered)) > bins:
            tops = np.unique(ordered[np.arange(1, bins + 1) * len(ordered) // bins - 1])
        if len(tops) > 1:
            position = np.searchsorted(tops[:-1], values)
            for takes_missing in (False, True)[: 1 + covariate.has_missing]:
                cuts = [Cut(index, -np.inf, top, takes_missing) for top in tops[:-1]]
                yield cuts, position * ~(is_missing & takes_missing)
