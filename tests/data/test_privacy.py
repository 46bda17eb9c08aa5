import numpy as np
import pandas as pd
import pytest

from catebench.data import privacy


def draw(seed):
    """Values with ties, mass points and outliers, in clusters of any size."""
    rng = np.random.default_rng(seed)
    n = rng.integers(10, 300)
    values = rng.standard_cauchy(n).round(rng.integers(0, 6)) * (rng.random(n) > rng.random())
    cluster = np.arange(n) if seed % 2 else np.arange(n) % rng.integers(5, n)
    return values, cluster


@pytest.mark.parametrize("seed", range(40))
def test_five_units_share_each_coarsened_value_and_the_order_stays(seed):
    values, cluster = draw(seed)
    moved = privacy.coarsened(values, cluster)
    assert all(len(set(cluster[moved == value])) >= 5 for value in set(moved))
    assert (np.diff(moved[np.argsort(values)]) >= 0).all()
    low, high = privacy.safe_range(values, cluster)
    if low < high:
        assert min(len(set(cluster[values <= low])), len(set(cluster[values >= high]))) >= 5


def test_safe_quantiles_are_close_keep_mass_points_and_skip_the_tails():
    values = np.append(np.zeros(50), np.random.default_rng(0).uniform(1, 2, 150))
    shares = np.array([0.01, 0.2, 0.5, 0.9, 0.99])
    found = privacy.safe_quantiles(values, np.ones(200), np.arange(200), shares)
    assert list(found[:2]) == [0, 0]
    assert found[2:4] == pytest.approx(np.quantile(values, shares[2:4]), abs=0.03)
    assert not np.isin(found[2:4], values).any()
    assert np.isnan(found[4])


def test_safe_quantiles_are_not_shifted():
    values, shares = np.arange(200.0), np.arange(5, 95) / 100
    found = privacy.safe_quantiles(values, np.ones(200), np.arange(200), shares)
    assert found == pytest.approx(np.quantile(values, shares, method="hazen"))


def test_rare_levels_are_pooled_until_five_units_hold_the_pool():
    column = pd.Series(["a"] * 9 + ["b"] * 6 + ["Quill", None])
    pooled = privacy.pooled_levels(column, np.arange(17))
    assert pooled.value_counts().to_dict() == {"a": 9, "(other)": 8}


def test_a_level_is_rare_by_its_clusters_and_not_its_rows():
    column = pd.Series(["a"] * 10 + ["b"] * 20)
    assert privacy.rare_levels(column, np.r_[:10, [10, 11] * 10]) == ["b"]


def test_numbers_that_single_out_a_few_are_not_shared():
    frame = pd.DataFrame({"dummy": [1.0] + [0.0] * 10, "age": [np.nan, *range(10)]})
    shared = privacy.shareable_covariates(frame, np.arange(11))
    assert shared.to_dict("list") == {"age": [4.5, *range(10)]}
