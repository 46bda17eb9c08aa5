import numpy as np
import pandas as pd
import pytest

from catebench.inference.estimate import Estimate, pairwise_tests, pooled


def test_leaves_2_and_3_of_brand_and_others():
    table = pairwise_tests({2: Estimate(-0.329, 0.079), 3: Estimate(-0.107, 0.082)})
    assert table.at[0, "t"] == pytest.approx(-1.95, abs=0.005)


def test_splits_that_agree_gain_nothing_and_independent_ones_gain_a_part():
    same = [Estimate(1, 2, influence=pd.Series([2.0, 0]))] * 2
    assert pooled(same).se == pytest.approx(2)
    apart = [same[0], Estimate(3, 2, influence=pd.Series([0, 2.0]))]
    assert (pooled(apart).value, pooled(apart).se) == pytest.approx((2, np.sqrt((4 + 2) / 2)))
