import numpy as np
from econml.dml import NonParamDML
from lightgbm import LGBMRegressor
from sklearn.linear_model import LinearRegression

from catebench_plugins.estimators.econml_lookups import for_dml
from helpers import sample_of, small, trial


def test_lightgbm_dml_agrees_with_econml_on_the_same_nuisances():
    frame = trial(3000)
    model = small("lightgbm_dml").fit(sample_of(frame))
    y, d = model.residuals_
    nuisances = np.column_stack([frame["y"] - y, frame["d"] - d])

    def peer(final):
        dml = NonParamDML(**for_dml(), model_final=final)
        return dml.fit(frame["y"], frame["d"], X=frame[["a", "b", "c"]].to_numpy(), W=nuisances)

    x, boosted = frame[["a", "b", "c"]].to_numpy(), {"num_leaves": 4, "n_jobs": 1, "verbose": -1}
    theirs = peer(LGBMRegressor(n_estimators=30, **boosted)).effect(x)
    assert np.mean((model.predict(frame) - theirs) ** 2) < 0.03
    # With a linear final stage, a fold's model solves exactly econml's problem on its rows.
    linear = small("lightgbm_dml", regressor=LinearRegression()).fit(model.sample_)
    rows = model.sample_.folds() != 0
    exact = NonParamDML(**for_dml(), model_final=LinearRegression())
    exact.fit(frame["y"][rows], frame["d"][rows], X=x[rows], W=nuisances[rows])
    np.testing.assert_allclose(linear.models_.models[0].predict(x), exact.effect(x), atol=1e-6)
