"""Each dependency, used once. Run this file first after an upgrade."""

import numpy as np
import pandas as pd
import pytest

from catebench import read
from helpers import from_file, mlflow_runs, sample_of, small, stored_metrics, sweep, trial


@pytest.mark.slow
def test_a_sweep_is_cached_drawn_and_tracked_in_a_folder_with_a_space(tmp_path, monkeypatch):
    (tmp_path / "my study").mkdir()
    monkeypatch.chdir(tmp_path / "my study")
    trial(200).to_csv("trial.csv", index=False)
    estimators = ["estimator=constant,causal_forest", "estimator.n_trees=60"]
    found = []
    for analyses in ("[]", "[effects]"):
        assert sweep(*from_file("trial.csv"), *estimators, f"analyses={analyses}", "out=out") == 0
        found.append({round(metrics["ate"], 9) for metrics in stored_metrics("out").values()})
    assert found[0] == found[1] and len(found[0]) == 1
    assert list(tmp_path.glob("my study/out/*/effects.png"))
    assert mlflow_runs()[1]
    assert [path.name for path in tmp_path.iterdir()] == ["my study"]


@pytest.mark.parametrize(
    ("suffix", "write"),
    [
        ("dta", lambda frame, path: frame.to_stata(path, version=119, write_index=False)),
        ("parquet", lambda frame, path: frame.to_parquet(path)),
        ("xlsx", lambda frame, path: frame.to_excel(path, index=False)),
    ],
)
def test_long_text_is_read(tmp_path, suffix, write):
    frame = pd.DataFrame({"note": ["x" * 3000, "short"], "y": [1.5, 2.5]})
    write(frame, path := tmp_path / f"notes.{suffix}")
    assert read(path).to_dict("list") == frame.to_dict("list")


@pytest.mark.parametrize(
    ("name", "settings"), [("stacked", {}), ("econml_forest", {}), ("bcf", {"draws": 10})]
)
def test_the_estimators_on_other_libraries_find_a_step(name, settings):
    frame = trial(400, noise=0.3)
    effects = small(name, **settings).fit(sample_of(frame)).predict(frame)
    assert np.mean((effects - frame["tau"]) ** 2) < 0.3  # A constant has 1.
