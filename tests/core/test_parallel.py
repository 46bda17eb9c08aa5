import os
import subprocess
import sys

import pytest

SCRIPT = """
import numpy as np, pandas as pd, psutil, catebench, lightgbm, scipy.optimize
from sklearn.ensemble import HistGradientBoostingRegressor

rng = np.random.default_rng(0)
frame = pd.DataFrame(rng.random((3000, 3)), columns=["a", "b", "y"]).assign(d=np.arange(3000) % 2)
sample = catebench.Sample.from_frame(frame, "y", "d", ["a", "b"], propensity=0.5)
before = psutil.Process().num_threads()
for regressor in ("lightgbm", lightgbm.LGBMRegressor(n_estimators=3, verbose=-1),
                  HistGradientBoostingRegressor(max_iter=3)):
    catebench.estimator("t_learner", regressor=regressor, n_jobs=1).fit(sample).predict(frame)
print(psutil.Process().num_threads() - before)
"""


@pytest.mark.slow
def test_one_job_starts_no_openmp_threads():
    """In a process of its own, because OpenMP's threads stay once they have started."""
    environment = os.environ | {"OMP_NUM_THREADS": "4"}
    command = [sys.executable, "-c", SCRIPT]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.stdout.strip() == "0", done.stderr
