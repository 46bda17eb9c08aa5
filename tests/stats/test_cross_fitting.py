import numpy as np
import pytest

from catebench.core.parallel import threads
from catebench.stats.cross_fitting import out_of_fold


@pytest.mark.parametrize("threaded", [False, True])
def test_each_row_gets_its_own_folds_prediction(threaded):
    fold, rows = np.random.default_rng(0).choice([0, 2, 5], 50), np.arange(50)

    def predict(held):
        return np.column_stack([rows, np.full(50, held)])[fold == held]

    with threads(2):
        found = out_of_fold(fold, predict, threaded=threaded)
    np.testing.assert_array_equal(found, np.column_stack([rows, fold]))
