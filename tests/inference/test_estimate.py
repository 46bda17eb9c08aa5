import pytest

from catebench.inference.estimate import Estimate, pairwise_tests


def test_leaves_2_and_3_of_brand_and_others():
    table = pairwise_tests({2: Estimate(-0.329, 0.079), 3: Estimate(-0.107, 0.082)})
    assert table.at[0, "t"] == pytest.approx(-1.95, abs=0.005)
