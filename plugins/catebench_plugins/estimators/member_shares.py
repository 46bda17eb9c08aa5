"""How much of each member's predictions to believe, by their held-out R-loss."""

import numpy as np

# The prior probability that the effect is constant, and the range of the shares' sum if it is not.
# The sum may exceed 1 because every member is shrunk towards a constant already.
CONSTANT_PRIOR = 0.45
TOTAL_SHARE = (0.9, 1.2)
# The members' errors are not independent of the rows that judge them, so the evidence is tempered.
TEMPERATURE = 1.5
N_CANDIDATES = 2000


def posterior_shares(
    members: np.ndarray,
    outcome_residual: np.ndarray,
    treatment_residual: np.ndarray,
    weight: np.ndarray,
    cluster: np.ndarray,
    concentration: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """The posterior mean of the shares of centred `members` (columns), under a Dirichlet prior.

    The single best blend would chase noise. The mean over all blends, each weighted by its fit,
    keeps a clear winner, and otherwise falls back towards the constant.
    """
    from scipy.optimize import nnls

    root = np.sqrt(weight)
    d, y = root * treatment_residual, root * outcome_residual
    y, design = y - d * (d @ y) / (d @ d), members * d[:, None]
    if not design.any():
        return np.zeros(members.shape[1])
    best = nnls(design, y)[0]
    scores = design.T * (y - design @ best)
    noise = sum((np.bincount(cluster, score) ** 2).sum() for score in scores) / (design**2).sum()

    totals = rng.uniform(*TOTAL_SHARE, (N_CANDIDATES, 1))
    candidates = np.vstack([0 * concentration, rng.dirichlet(concentration, N_CANDIDATES) * totals])
    # Where the evidence is sharp, no random candidate comes near enough to the best blend.
    candidates[1] = best * min(1, TOTAL_SHARE[1] / (best.sum() or 1))
    prior = np.append(CONSTANT_PRIOR, np.full(N_CANDIDATES, (1 - CONSTANT_PRIOR) / N_CANDIDATES))
    gain = 2 * candidates @ (y @ design) - ((candidates @ (design.T @ design)) * candidates).sum(
        axis=1
    )
    posterior = prior * np.exp((gain - gain.max()) / (2 * TEMPERATURE * max(noise, 1e-300)))
    return posterior @ candidates / posterior.sum()
