import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from catebench.core.randomness import bootstrap_counts, cluster_folds, generator


@given(seed=st.integers(0, 1000), count=st.integers(2, 10))
def test_folds_and_draws_keep_clusters_whole(seed, count):
    rng = generator(seed)
    cluster = pd.factorize(rng.integers(0, 40, 200))[0]
    treatment = 1.0 * (cluster < 10)
    fold, drawn = (
        cluster_folds(cluster, treatment, count, rng),
        bootstrap_counts(cluster, treatment, rng),
    )
    table = pd.DataFrame({"fold": fold, "drawn": drawn}).groupby(cluster)
    assert (table.nunique() == 1).all(axis=None)
    assert table["drawn"].first().sum() == cluster.max() + 1
    assert len(set(fold[treatment == 1])) == count
