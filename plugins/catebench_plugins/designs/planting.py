"""Plant an effect in real outcomes, so that they stay in range and the CATE is known exactly."""

from dataclasses import dataclass

import numpy as np

from catebench import InputError

Bounds = tuple[float, float]


def outcome_bounds(outcome: np.ndarray, declared: list[float | None] | None) -> Bounds:
    """As declared, or else read from the values: two-valued, a share, a capped count, or >= 0."""
    low, high = float(outcome.min()), float(outcome.max())
    if declared is not None:
        bottom = -np.inf if declared[0] is None else declared[0]
        top = np.inf if declared[1] is None else declared[1]
        if low < bottom or high > top:
            raise InputError(f"The outcome runs from {low:g} to {high:g}. Widen design.bounds.")
        return bottom, top
    if len(np.unique(outcome)) == 2:
        return low, high
    if low >= 0 and high <= 1:
        return 0, 1
    if (outcome == outcome.round()).all() and (outcome == high).mean() >= 0.05:
        return low, high
    return (0 if low >= 0 else -np.inf), np.inf


@dataclass(frozen=True, eq=False)
class Planted:
    """Cutting Y(0) + effect at a bound would leave a CATE that no one knows. Instead:

    Beside one bound, the effect is shifted to point away from it. Between two bounds, a unit is
    a responder with probability |CATE| / range and then has both bounds as its potential outcomes;
    any other unit keeps its real outcome in both arms.
    """

    control: np.ndarray
    cate: np.ndarray
    bounds: Bounds
    noise: float  # the standard deviation of individual effects around the CATE

    @classmethod
    def within(cls, bounds: Bounds, control: np.ndarray, cate: np.ndarray, noise: float) -> Planted:
        low, high = bounds
        if np.isfinite(low) and np.isfinite(high):
            cate = np.clip(cate, low - high, high - low)
        elif np.isfinite(low):
            cate = cate - min(cate.min(), 0)
        elif np.isfinite(high):
            cate = cate - max(cate.max(), 0)
        return cls(control, cate, bounds, noise)

    def outcome(
        self, rows: np.ndarray, treatment: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        (low, high), control, effect = self.bounds, self.control[rows], self.cate[rows]
        if np.isfinite(low) and np.isfinite(high):
            responds = rng.random(len(rows)) < np.abs(effect) / (high - low)
            return np.where(responds, np.where((effect > 0) == treatment, high, low), control)
        if np.isinf(low) and np.isinf(high):
            effect = effect + rng.normal(0, self.noise, len(rows))
        elif self.noise and self.cate.any():
            # Noise that multiplies, with mean 1, keeps the effect's sign.
            shape = np.mean(self.cate**2) / self.noise**2
            effect = effect * rng.gamma(shape, 1 / shape, len(rows))
        return control + treatment * effect
