import numpy as np
import pandas as pd
import pytest

from catebench import InputError, read
from catebench_plugins.datasets.file import file


def test_a_study_file_with_a_wide_panel(frame, tmp_path):
    frame.drop(columns="y").assign(earn1=frame["y"], earn2=2 * frame["y"]).to_csv(
        tmp_path / "wide.csv", index=False
    )
    (tmp_path / "study.yaml").write_text(
        "path: wide.csv\nwide: [earn]\nperiod: quarter\noutcome: earn\ntreatment: d\n"
        "covariates: all\nsets: {few: [a, quarter]}\nstrata: {quarter: levels}\n"
    )
    study = file(study=str(tmp_path / "study.yaml"), sets={"one": ["b"]}, skip_checks="all")
    assert study.sample.n_clusters == 60 and list(study.sets) == ["few", "one"]
    assert study.sample.schema.names == ["a", "b", "c", "quarter"]
    np.testing.assert_allclose(study.sample.outcome[study.sample.x["quarter"] == 2], 2 * frame["y"])


def test_a_frame_with_a_gap_and_a_period_of_text():
    wide = pd.DataFrame(
        {"id": ["a", "b"], "earn1": [1, -9], "earn_2": ["3", "."], "hours2": [5, 6]}
    )
    found = read(wide, wide=["earn", "hours"], cluster="id", missing={"earn": -9})
    assert found.fillna(0).to_dict("list") == {
        "id": ["a", "a", "b", "b"],
        "period": [1, 2, 1, 2],
        "earn": [1, 3, 0, 0],
        "hours": [0, 5, 0, 6],
    }
    with pytest.raises(InputError, match="'earn1' and 'earn01' are for the same period"):
        read(wide.assign(earn01=0), wide="earn")
