"""An estimate less the bias of a hidden binary confounder."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from catebench.inference.estimate import Estimate


def sensitivity(
    found: Estimate, gammas: Sequence[float], lambdas: Sequence[float], level: float
) -> pd.DataFrame:
    """The estimate less the bias gamma * lambda of a hidden binary confounder U.

    gamma is U's effect on the outcome, and lambda is P(U = 1 | treated) - P(U = 1 | control).
    `gamma_at_loss` is the gamma at which, for that lambda, the interval first holds zero.
    """
    estimate, margin, rows = found.value, found.margin(level), []
    removable = np.sign(estimate) * max(abs(estimate) - margin, 0)
    for lambda_ in lambdas:
        for gamma in gammas:
            adjusted = estimate - gamma * lambda_
            row = {"gamma": gamma, "lambda": lambda_, "estimate": adjusted}
            row |= {"lower": adjusted - margin, "upper": adjusted + margin}
            at_loss = removable / lambda_ + 0.0 if lambda_ else np.nan
            rows.append(row | {"significant": abs(adjusted) > margin, "gamma_at_loss": at_loss})
    return pd.DataFrame(rows)
