import numpy as np

from helpers import sample_of, small, trial


def test_the_bayesian_causal_forest():
    frame = trial(300)
    model = small("bcf", draws=20).fit(sample_of(frame, ["a"], controls=["b"]))
    assert np.mean((model.predict(frame[["a"]]) - frame["tau"]) ** 2) < 0.4
