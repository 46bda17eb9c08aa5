"""What a forest estimates: the moments that its leaves keep, and the estimate that they give.

The first moment is the weight. The last is a constant 1, whose sum counts the trees.
"""

import numpy as np


class _Target:
    def __init__(self, response: np.ndarray, exposure: np.ndarray, weight: np.ndarray) -> None:
        active = weight > 0
        # Split statistics are float32, so their inputs are brought to a unit scale.
        self.centre = float(np.median(response[active]))
        self.scale = float(np.abs(response[active] - self.centre).mean()) or 1.0
        self.response = np.where(active, (response - self.centre) / self.scale, 0)
        self.exposure = np.asarray(exposure, dtype=float)
        self.weight = weight / weight[active].mean()

    def growing_data(self) -> np.ndarray:
        return np.ascontiguousarray(np.column_stack([self.weight, self.response, self.exposure]))


class Mean(_Target):
    """The conditional mean of a response."""

    n_moments = 3

    def __init__(self, response: np.ndarray, weight: np.ndarray) -> None:
        super().__init__(response, np.zeros(len(response)), weight)

    def moments(self) -> np.ndarray:
        w = self.weight
        return np.column_stack([w, w * self.response, np.ones(len(w))])

    def solvable(self, sums: np.ndarray) -> np.ndarray:
        return sums[:, 0] > 0

    def solve(self, sums: np.ndarray) -> np.ndarray:
        return self.centre + self.scale * _ratio(sums[:, 1], sums[:, 0])

    def gradient(self, means: np.ndarray) -> np.ndarray:
        """How the estimate moves with each moment."""
        w, wy, _ = means.T
        return self.scale * np.column_stack([-wy / w**2, 1 / w, np.zeros(len(w))])


class Slope(_Target):
    """The conditional slope of a response on an exposure."""

    n_moments = 6

    def moments(self) -> np.ndarray:
        w, y, z = self.weight, self.response, self.exposure
        return np.column_stack([w, w * y, w * z, w * z * y, w * z * z, np.ones(len(w))])

    def solvable(self, sums: np.ndarray) -> np.ndarray:
        w, _, wz, _, wzz, _ = sums.T
        return wzz * w - wz * wz > 1e-3 * wzz * w

    def solve(self, sums: np.ndarray) -> np.ndarray:
        w, wy, wz, wzy, wzz, _ = sums.T
        return self.scale * _ratio(wzy * w - wz * wy, wzz * w - wz * wz)

    def gradient(self, means: np.ndarray) -> np.ndarray:
        """How the estimate moves with each moment."""
        w, wy, wz, _, wzz, _ = means.T
        slope, mean_z = self.solve(means) / self.scale, wz / w
        intercept = wy / w - slope * mean_z
        one = np.ones(len(w))
        terms = [mean_z * intercept, -mean_z, slope * mean_z - intercept, one, -slope, 0 * one]
        return self.scale * np.column_stack(terms) / (wzz - wz * mean_z)[:, None]


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.divide(top, bottom, out=np.zeros(len(top)), where=bottom > 0)
