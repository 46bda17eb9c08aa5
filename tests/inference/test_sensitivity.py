import pytest

from catebench.inference.estimate import Estimate
from catebench.inference.sensitivity import sensitivity


@pytest.mark.parametrize(
    ("estimate", "se", "gamma", "printed"),
    [
        (-0.220, 0.029, 0.1, (-0.210, -0.267, -0.153)),
        (-0.062, 0.026, 0.2, (-0.042, -0.093, 0.009)),
        (-0.276, 0.032, 0.4, (-0.236, -0.299, -0.173)),
        (-0.087, 0.059, 0.4, (-0.047, -0.163, 0.069)),
    ],
)
def test_table_4_of_brand_and_others_follows_from_their_table_3(estimate, se, gamma, printed):
    row = sensitivity(Estimate(estimate, se), [gamma], [-0.1], 0.95).iloc[0]
    assert (row["estimate"], row["lower"], row["upper"]) == pytest.approx(printed, abs=6e-4)
    if row["gamma_at_loss"]:
        lost = sensitivity(Estimate(estimate, se), [row["gamma_at_loss"]], [-0.1], 0.95)
        assert lost.at[0, "upper"] == pytest.approx(0)
