"""How alike the two arms are."""

import numpy as np
import pandas as pd
from scipy.special import expit

from catebench.stats.averages import weighted_mean, weighted_variance


def arm_moments(columns: pd.DataFrame, treatment: np.ndarray, weight: np.ndarray) -> pd.DataFrame:
    """Each column's mean and standard deviation by arm, over the rows that have it."""
    rows = []
    for values in columns.to_numpy(float).T:
        row = {}
        for arm, name in [(1, "treated"), (0, "control")]:
            known = (treatment == arm) & ~np.isnan(values) & (weight > 0)
            if known.any():
                row[f"{name}_mean"] = weighted_mean(values[known], weight[known])
                row[f"{name}_sd"] = weighted_variance(values[known], weight[known]) ** 0.5
        rows.append(row)
    names = ["treated_mean", "treated_sd", "control_mean", "control_sd"]
    return pd.DataFrame(rows, columns=names, index=columns.columns)


def standardised_difference(moments: pd.DataFrame, scale: pd.DataFrame | None = None) -> pd.Series:
    """The difference in means over the root of the arms' mean variance in `scale`, or their own.

    An adjustment is judged on the raw sample's scale, so that it cannot gain by adding variance.
    """
    scale = moments if scale is None else scale
    spread = np.sqrt((scale["treated_sd"] ** 2 + scale["control_sd"] ** 2) / 2)
    varies = spread > 1e-12 * scale["treated_mean"].abs()
    return (moments["treated_mean"] - moments["control_mean"]) / spread.where(varies, np.inf)


def balancing_propensity(
    design: np.ndarray, treatment: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    """The logit whose inverse weights balance the columns exactly (Imai and Ratkovic 2014)."""
    from scipy.optimize import minimize

    signed, weight = design * (2 * treatment - 1)[:, None], weight / weight.sum()

    def loss(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        index = signed @ coefficients
        odds = np.exp(np.minimum(-index, 50))
        # A little ridge keeps the solution finite where exact balance is impossible.
        ridge = 1e-6 * coefficients
        return weight @ (odds - index) + ridge @ coefficients, 2 * ridge - (
            weight * (1 + odds)
        ) @ signed

    options = {"maxiter": 2000, "ftol": 1e-14, "gtol": 1e-8}
    solution = minimize(
        loss, np.zeros(design.shape[1]), jac=True, method="L-BFGS-B", options=options
    )
    return expit(design @ solution.x)
