import os

# Two test workers share two cores.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ[variable] = "1"
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ.pop("MLFLOW_TRACKING_URI", None)

import pytest  # noqa: E402
from hypothesis import settings  # noqa: E402

from catebench.core.parallel import threads  # noqa: E402
from catebench.fitting.fit import Fit  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def one_thread():
    with threads(1):
        yield


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def fits(monkeypatch):
    """What a sweep in this process computes and does not find in its cache."""
    from catebench.core.cache import DiskCache

    calls, get = [], DiskCache.get

    def counted(self, key, compute, by=None):
        kind = "estimator" if isinstance(getattr(compute, "__self__", None), Fit) else "nuisance"
        return get(self, key, lambda: calls.append(kind) or compute(), by)

    monkeypatch.setattr(DiskCache, "get", counted)
    return calls
