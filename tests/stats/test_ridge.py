import numpy as np
from sklearn.linear_model import Ridge

from catebench.stats.ridge import PENALTIES, held_out_ridge, standardised


def test_it_is_the_best_of_scikit_learns_fits_also_with_collinear_dummies():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.uniform(size=(200, 3)), np.eye(4)[rng.integers(4, size=200)]])
    y, weight = x[:, 0] + x[:, 3] + rng.normal(size=200), rng.uniform(1, 3, 200)
    fold, z = np.arange(200) % 4, standardised(x)
    fits = np.empty((len(PENALTIES), 200))
    for fit, penalty in zip(fits, PENALTIES, strict=True):
        for held in fold == np.arange(4)[:, None]:
            model = Ridge(penalty).fit(z[~held], y[~held], weight[~held] / weight[~held].mean())
            fit[held] = model.predict(z[held])
    best = fits[((fits - y) ** 2 @ weight).argmin()]
    np.testing.assert_allclose(held_out_ridge(x, y, weight, fold), best)
