"""Each of several treated arms against the control, for the whole population."""

import numpy as np

from catebench.data.assignment import mean_by
from catebench.data.nuisances import MAX_RELATIVE_WEIGHT
from catebench.data.sample import Sample
from catebench.inference.estimate import thin_arm
from catebench.inference.scores import Score
from catebench.stats.averages import weighted_mean

MAX_UNSUPPORTED = 0.05  # of the population, with next to no chance of an arm or of the control


def arm_scores(sample: Sample) -> dict[str, Score | str]:
    """Each arm's doubly robust score on every row, or the reason that it has none.

    All share the folds, the control's model and the chance of being treated at all. A block
    without the arm is left out of that arm's population.
    """
    assert sample.arms is not None
    number, weight, scores = sample.arms.number, sample.weight, dict[str, Score | str]()
    own = {}
    for arm, name in enumerate(sample.arms.names[1:], start=1):
        pair = np.isin(number, (0, arm))
        scores[name] = thin_arm(sample.treatment[pair], sample.cluster[pair])
        if not scores[name]:
            changes = {"treatment": 1.0 * (number == arm), "known_propensity": None}
            own[name] = sample.refitted(**changes, blocks=sample.blocks, arms=sample.arms)

    control = (1 - sample.treatment) / (1 - sample.propensity)
    for name, chance in _chances(sample, own).items():
        is_in, treated = own[name].treatment, own[name].outcome_1
        least = (
            0
            if sample.known_propensity is not None
            else own[name].treated_share / MAX_RELATIVE_WEIGHT
        )
        mass = (
            np.ones(len(sample))
            if sample.blocks is None
            else 1.0 * (mean_by(sample.blocks.level, is_in) > 0)
        )
        is_rare = (chance < least) | (sample.raw_propensity > sample.propensity)
        if weighted_mean(is_rare, weight * mass) > MAX_UNSUPPORTED:
            scores[name] = "too many units have next to no chance of this arm, or of the control"
            continue
        inverse = is_in / np.maximum(chance, max(least, 1e-9))
        values = treated - sample.outcome_0 + inverse * (sample.outcome - treated)
        values -= control * (sample.outcome - sample.outcome_0)
        scores[name] = Score(mass * values, mass, inverse - control, weight, sample.cluster)
    return scores


def _chances(sample: Sample, own: dict[str, Sample]) -> dict[str, np.ndarray]:
    """The propensity, divided among the arms: in a trial, by their shares of its treated."""
    treated, e = sample.treatment, sample.raw_propensity
    if sample.known_propensity is None:
        alone = {name: one.raw_propensity.clip(1e-9) for name, one in own.items()}
        covered = sum(one.treated_share for one in own.values()) / sample.treated_share
        return {name: e * covered * part / sum(alone.values()) for name, part in alone.items()}
    level = np.zeros(len(e), int)
    if sample.blocks is not None:
        level = sample.blocks.level
    elif len(values := np.unique(e)) <= sample.n_clusters / 50:
        level = values.searchsorted(e)
    weight = treated * (1.0 if sample.blocks is not None else sample.weight) + 1e-12
    return {name: e * mean_by(level, one.treatment, weight) for name, one in own.items()}
