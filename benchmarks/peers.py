"""The peers, each as its users would run it, on one core. Each returns `effect` and `seconds`."""

import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from cases import ROLES
from catebench.core.fingerprint import fingerprint

RSCRIPT = os.environ.get("RSCRIPT") or shutil.which("Rscript")
NO_R = "R was not found, so its peers are left out. Put Rscript on the PATH, or set RSCRIPT."


def run_r(script, table, **settings):
    """Run a script beside this file on a table, and read the table that it writes."""
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder) / "in.csv", Path(folder) / "out.csv"
        table.to_csv(source, index=False)
        command = [RSCRIPT, Path(__file__).with_name(script), source, result]
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"} | settings
        subprocess.run(command, check=True, env=environment)
        return pd.read_csv(result)


def with_dummies(case):
    return pd.get_dummies(case, dtype=float)


def grf(case):
    """The default causal_forest with the clusters, out of bag. It also returns `std`."""
    return run_r("grf.R", with_dummies(case))


def econml(case, n_trees=2000):
    """CausalForestDML with LightGBM nuisances and five folds, in sample."""
    from econml.dml import CausalForestDML
    from lightgbm import LGBMClassifier, LGBMRegressor

    x, options = matrix(case), {"n_jobs": 1, "verbose": -1}
    nuisances = {"model_y": LGBMRegressor(**options), "model_t": LGBMClassifier(**options)}
    model = CausalForestDML(
        **nuisances, discrete_treatment=True, n_estimators=n_trees, cv=5, n_jobs=1, random_state=1
    )
    return timed(lambda: model.fit(case["y"], case["d"], X=x, groups=case.get("id")).effect(x))


def bcf(case):
    """stochtree's BCFModel with 500 draws and its own propensity: the posterior mean, in sample."""
    from stochtree import BCFModel

    def posterior_mean():
        model, options = BCFModel(), {"random_seed": 1, "num_threads": 1}
        d, y = np.array(case["d"], float), np.array(case["y"], float)
        model.sample(matrix(case), d, y, num_mcmc=500, general_params=options)
        draws.append(model.tau_hat_train)
        return draws[0].mean(axis=1)

    draws = []
    return timed(posterior_mean).assign(std=draws[0].std(axis=1))


def seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def timed(effects):
    with threadpool_limits(1):
        start = time.process_time()
        values = np.ravel(effects())
        return pd.DataFrame({"effect": values, "seconds": time.process_time() - start})


def remembered(peer, case, folder):
    """A peer's result, kept in `folder` if there is one. The peers take minutes."""
    if folder is None:
        return peer(case)
    path = Path(folder) / f"{peer.__name__}-{fingerprint(with_dummies(case).to_numpy(float))}.csv"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        peer(case).to_csv(path, index=False)
    return pd.read_csv(path)


def matrix(case):
    covariates = with_dummies(case.drop(columns=ROLES, errors="ignore"))
    return covariates.fillna(0).to_numpy(float, copy=True)
