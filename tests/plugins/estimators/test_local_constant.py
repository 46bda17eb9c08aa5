import numpy as np
import pytest

from catebench.core.randomness import generator
from helpers import sample_of, small, trial


def test_local_constant_is_the_difference_in_means_of_each_cell():
    frame = trial(900).assign(past=lambda f: f["b"].clip(0).round(2), quarter=np.arange(900) % 3)
    frame["w"] = generator(0).uniform(0.5, 2, 900)
    strata = {"past": "zero_median", "quarter": "levels"}
    sample = sample_of(frame, ["past", "quarter"], propensity=0.5, strata=strata, weight="w")
    model = small("local_constant").fit(sample)
    cell = frame[(frame["past"] == 0) & (frame["quarter"] == 2)]
    means = cell.groupby("d").apply(lambda arm: np.average(arm["y"], weights=arm["w"]))
    assert model.predict(cell) == pytest.approx(means[1] - means[0])
    assert len(model.details()["cells"]) == 9


def test_local_constant_without_an_arm_or_without_strata():
    frame = trial(300)
    frame.loc[frame["c"] > 1, "d"] = 0
    sample = sample_of(frame)
    overall = sample.dr_score.mean()
    model = small("local_constant", strata={"c": [1]}).fit(sample)
    assert model.predict(frame[frame["c"] > 1]) == pytest.approx(overall)
    assert "lacks an arm" in model.details()["cells"]["note"].iloc[-1]
    assert small("local_constant").fit(sample).predict(frame) == pytest.approx(overall)
