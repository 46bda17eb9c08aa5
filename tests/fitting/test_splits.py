import numpy as np

from catebench import CateEstimator, Draw
from catebench.fitting.fit import Fit
from catebench.fitting.splits import Splits
from helpers import panel, sample_of, study_of


class Counting(CateEstimator):
    """Predicts the number of rows that it learned from, and fails on a person that it knows."""

    def fit(self, sample):
        return self

    def predict(self, x):
        assert not x["a"].isin(self.sample_.x["a"]).any()
        return np.full(len(x), len(self.sample_))


def test_a_fold_is_predicted_from_the_earlier_ones_only():
    frame = panel(60)
    draw = Draw(study_of(frame, cluster="id"), sample_of(frame, cluster="id"))
    splits = list(Splits(Fit(Counting(), draw), 4))
    assert len({split.fold.tobytes() for split in splits}) == 4
    for split in splits:
        assert list(np.unique(split.fold)) == [-1, 1, 2]
        np.testing.assert_array_equal(split.effects, 120 * split.fold.clip(0))
