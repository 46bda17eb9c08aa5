import numpy as np
import pandas as pd
import pytest

from catebench.files.loading import load_study
from helpers import trial


@pytest.fixture
def frame():
    table = trial(60).drop(columns="tau").round(2)
    table = table.assign(
        a=table["a"].mask(table.index % 9 == 1), c=(table["c"].abs() * 5000).round(1)
    )
    return table.assign(b=np.resize(["Zürich", "Genève", "St. Gallen"], 60))


@pytest.fixture
def load():
    """The sample of a file that holds `frame`."""
    roles = {"outcome": "y", "treatment": "d", "covariates": ["a", "b", "c"], "skip_checks": "all"}
    return lambda path, **keys: load_study(path, **roles | keys).sample


@pytest.fixture
def assert_same():
    def check(sample, frame):
        found = sample.x.set_axis(list("abc"), axis=1).astype({"b": str})
        pd.testing.assert_frame_equal(found, frame[["a", "b", "c"]].astype({"b": str}))
        assert list(sample.schema.levels) == [0, 3, 0]
        np.testing.assert_allclose([sample.outcome, sample.treatment], [frame["y"], frame["d"]])

    return check
