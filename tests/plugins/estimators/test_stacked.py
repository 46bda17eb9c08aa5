import numpy as np
import pytest

from catebench.core.randomness import generator
from catebench.core.registry import registry
from helpers import sample_of, small


def error(model, frame):
    return np.mean((model.predict_held_out() - frame["tau"]) ** 2)


@pytest.mark.slow
def test_stacked_beats_the_forest_on_a_smooth_effect_and_falls_back_without_one():
    def errors(design):
        frame = registry().build("design", design).simulate(generator(0), 1500)
        sample = sample_of(frame, ["x*"])
        stacked, forest = (
            small(name, n_trees=300).fit(sample) for name in ("stacked", "causal_forest")
        )
        return error(stacked, frame) / error(forest, frame), stacked.predict_held_out().std()

    assert errors("nie_wager_d")[0] < 0.4
    assert errors("nie_wager_c")[1] < 0.1
