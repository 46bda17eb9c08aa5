from dataclasses import replace

import numpy as np
import pytest

import catebench
from helpers import analyse, study_of, trial


class Changing(catebench.Design):
    """Each replication judges other rows, whose true effect is their `a`."""

    uses_data = False

    def __init__(self, rows_added=0):
        self.rows_added = rows_added

    def prepare(self, setting):
        def draw(number):
            frame = trial(100 + self.rows_added * number, seed=number)
            study = replace(study_of(frame), synthetic=True)
            sample = setting.adopt(study.sample, number)
            return catebench.Draw(study, sample, truth=frame["a"].to_numpy())

        return draw


class Oracle(catebench.CateEstimator):
    def __init__(self, bias=0.0):
        self.bias = bias

    def fit(self, sample):
        pass

    def predict(self, x):
        return x["a"] + self.bias


@pytest.mark.parametrize(("bias", "rows_added"), [(0.0, 0), (0.5, 10)])
def test_a_truth_that_changes_is_compared_with_its_own_replication(bias, rows_added):
    findings = analyse(None, [], Oracle(bias), Changing(rows_added), replications=3).findings
    table = findings.tables["accuracy"].set_index("level")
    assert list(table["mse"]) == pytest.approx([bias**2] * 2)
    assert table.at["average", "abs_bias"] == pytest.approx(bias)
    assert np.isnan(table.at["cate", "sd"]) and "cate_sd" not in findings.metrics
