import numpy as np
import pytest

from catebench.evaluation.losses import accuracy_table


def test_bias_spread_and_normality_per_unit():
    rng, truth = np.random.default_rng(0), np.arange(200.0)
    normal = accuracy_table(truth + rng.normal(0.5, 2, (500, 200)), truth, np.ones(200)).iloc[0]
    assert list(normal[["mse", "abs_bias", "sd"]]) == pytest.approx([4.25, 0.5, 2], rel=0.05)
    skewed = accuracy_table(truth + rng.exponential(size=(500, 200)), truth, np.ones(200)).iloc[0]
    assert normal["non_normal"] < 0.1 < 0.9 < skewed["non_normal"]
