import numpy as np

from catebench.core.randomness import generator
from catebench.core.registry import registry
from catebench.evaluation.cell import Cell
from helpers import ForestLearner, small, study_of, trial


def cell(study, design="empirical", seed=0, **settings):
    design = registry().build("design", design, **settings)
    return Cell(study, design, small("constant"), learner=ForestLearner(100), seed=seed)


def test_trimming_follows_the_rule():
    frame = trial(600)
    frame["d"] = (generator(0).random(600) < 1 / (1 + np.exp(-3 * frame["c"]))).astype(int)
    sample = cell(study_of(frame), "observed", trim=True).draw(0).sample
    score, d = sample.whole.raw_propensity, frame["d"] == 1
    dropped = (d & (score > score[~d].max())) | (~d & (score < score[d].min()))
    assert list(sample.rows) == list(frame.index[~dropped])
    assert sum(sample.left_out.values()) == dropped.sum() > 0
