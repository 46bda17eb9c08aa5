import numpy as np
import pytest

from catebench.core.randomness import generator
from catebench_plugins.designs.planting import Planted, outcome_bounds


@pytest.mark.parametrize(
    ("outcomes", "bounds"),
    [
        ([0, 1, 1], (0, 1)),
        ([0.1, 0.5, 0.9], (0, 1)),
        ([0, 6, 13], (0, 13)),
        ([0, 0, 5.5, 90.1], (0, np.inf)),
    ],
)
def test_bounded_outcomes_stay_in_range_and_average_to_the_truth(outcomes, bounds):
    control = np.resize(np.array(outcomes, float), 240_000)
    assert outcome_bounds(control, None) == bounds
    rows = np.arange(len(control))
    planted = Planted.within(bounds, control, np.where(rows < 120_000, -0.2, 0.3), noise=0.2)
    treated, untreated = (
        planted.outcome(rows, np.full(len(rows), d), generator(0)) for d in (1, 0)
    )
    assert min(treated.min(), untreated.min()) >= bounds[0] and treated.max() <= bounds[1]
    means = (treated - untreated).reshape(2, -1).mean(axis=1)
    assert means == pytest.approx(planted.cate[[0, -1]], abs=0.015)
