import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from catebench.trees.binning import Binning

SEEDS = st.integers(0, 10**6)


@given(seed=SEEDS)
def test_property_bins_are_those_of_searchsorted(seed):
    values = np.random.default_rng(seed).standard_cauchy((300, 1)).round(seed % 3)
    binning = Binning(values[:200], np.zeros(1, int), resolution=4)
    for index, column in enumerate(binning.columns):
        probes = np.append(values, column.cuts)
        codes = binning.codes(probes[:, None])[:, index]
        np.testing.assert_array_equal(codes, np.searchsorted(column.cuts, probes))


def test_a_mass_point_takes_one_bin():
    values = np.append(np.zeros(9000), np.arange(1, 1001))[:, None]
    counts = np.bincount(Binning(values, np.zeros(1, int)).bin(values).codes[:, 0])
    assert len(counts) >= 60 and counts[0] == 9000 and counts[1:].max() <= 35
