"""The fastest peer that does a feature's job. Each takes a frame, and returns processor seconds.

Peers get dummies for categories and, where they need it, 0 for a missing value. An estimator's
peer makes held-out predictions too, and gets its nuisances for nothing, as ours do.
"""

import numpy as np
import pandas as pd
import pyreadstat
import rdata

import peers
import workloads
from peers import seconds


def _in_r(tool, trees=workloads.TREES, times=1):
    def run(frame, folder):
        case = peers.with_dummies(frame)
        return times * peers.run_r("tools.R", case, TOOL=tool, TREES=str(trees))["seconds"][0]

    return run if peers.RSCRIPT else None


def _meta_learner(name):
    def run(frame, folder):
        from econml import dml, dr, metalearners
        from lightgbm import LGBMClassifier, LGBMRegressor
        from sklearn.dummy import DummyClassifier, DummyRegressor

        regressor, classifier = (
            kind(n_jobs=1, verbose=-1) for kind in (LGBMRegressor, LGBMClassifier)
        )
        final = {"model_final": regressor, "discrete_treatment": True}
        model = {
            "s_learner": metalearners.SLearner(overall_model=regressor),
            "t_learner": metalearners.TLearner(models=regressor),
            "x_learner": metalearners.XLearner(models=regressor, propensity_model=classifier),
            "lightgbm_dml": dml.NonParamDML(model_y=regressor, model_t=classifier, **final),
            "r_learner": dml.NonParamDML(
                model_y=DummyRegressor(), model_t=DummyClassifier(), **final
            ),
            "dr_learner": dr.DRLearner(
                model_regression=DummyRegressor(),
                model_propensity=DummyClassifier(),
                model_final=regressor,
            ),
        }[name]
        x, y, d = peers.matrix(frame), frame["y"].to_numpy(), frame["d"].to_numpy()

        def cross_fit():
            for held in np.arange(len(x)) % 5 == np.arange(5)[:, None]:
                model.fit(y[~held], d[~held], X=x[~held])
                model.effect(x[held])

        return seconds(cross_fit)

    return run


def _ks(frame, folder):
    from scipy.stats import ks_2samp

    y, d = frame["y"].to_numpy(), frame["d"].to_numpy() == 1
    tests = range(2 * (workloads.DRAWS + 1))
    return seconds(lambda: [ks_2samp(y[d], y[~d], method="asymp") for _ in tests])


def _reader(suffix, read):
    def run(frame, folder):
        path = str(workloads.written(frame, suffix, folder))
        return seconds(lambda: read(path))

    return run


_META_LEARNERS = ("s_learner", "t_learner", "x_learner", "r_learner", "dr_learner", "lightgbm_dml")
PEERS = {
    ("estimator", "causal_forest"): ("grf", _in_r("causal_forest")),
    ("estimator", "propensity_forest"): ("grf", _in_r("regression_forest")),
    ("estimator", "random_forest"): ("grf", _in_r("score_forests")),
    ("estimator", "modified_outcome"): ("grf", _in_r("score_forests")),
    ("estimator", "tree"): ("rpart", _in_r("honest_trees")),
    **{("estimator", name): ("econml", _meta_learner(name)) for name in _META_LEARNERS},
    # The propensity's forest, and those of the two arms, which together see each row once.
    ("nuisance", "forest"): ("grf", _in_r("regression_forest", workloads.NUISANCE_TREES, 2)),
    ("analysis", "heterogeneity"): ("grf", _in_r("heterogeneity")),
    ("analysis", "matching"): ("Matching", _in_r("matching")),
    ("analysis", "ks"): ("scipy", _ks),
    ("file", "csv"): ("pandas", _reader("csv", pd.read_csv)),
    ("file", "parquet"): ("pandas", _reader("parquet", pd.read_parquet)),
    ("file", "dta"): ("pandas", _reader("dta", pd.read_stata)),
    ("file", "sav"): ("pyreadstat", _reader("sav", pyreadstat.read_sav)),
    ("file", "xpt"): ("pyreadstat", _reader("xpt", pyreadstat.read_xport)),
    ("file", "rds"): ("rdata", _reader("rds", rdata.read_rds)),
    ("file", "xlsx"): (
        "pandas",
        _reader("xlsx", lambda path: pd.read_excel(path, engine="calamine")),
    ),
}
