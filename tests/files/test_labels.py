import numpy as np
import pyreadstat
import pytest

from catebench import InputError, read
from catebench.files.loading import load_study


@pytest.mark.parametrize(
    ("suffix", "write"), [("dta", pyreadstat.write_dta), ("sav", pyreadstat.write_sav)]
)
def test_value_labels(frame, tmp_path, suffix, write, load, assert_same):
    path, towns = str(tmp_path / f"f.{suffix}"), {1: "Zürich", 2: "Genève", 3: "St. Gallen"}
    coded = frame.assign(b=np.resize([1, 2, 3], 60), d=2 - frame["d"])
    write(coded, path, variable_value_labels={"b": towns, "d": {1: "Treatment", 2: "Control"}})
    assert_same(load(path), frame)
    write(coded, path, variable_value_labels={"b": towns, "d": {1: "Voucher", 2: "Waiting list"}})
    with pytest.raises(InputError, match=r"voucher, waiting list.*treated"):
        load(path)
    for treated in ("Voucher", 1):
        assert_same(load(path, treated=treated), frame)
    write(frame.assign(c=[-9, *range(59)]), path, variable_value_labels={"c": {-9: "Refused"}})
    with pytest.raises(InputError, match=r"\[-9\]"):
        load(path)


@pytest.fixture
def scale(frame, tmp_path):
    def write(labels):
        coded, path = frame.assign(c=np.resize([3, 1, 10, 2], 60)), str(tmp_path / "f.sav")
        pyreadstat.write_sav(coded, path, variable_value_labels={"c": labels})
        return path

    return write


@pytest.mark.parametrize("inner", [{2: "..", 3: ".."}, {2: " ", 3: "often"}, {2: "a", 3: "A"}, {}])
def test_a_scale_without_a_label_for_each_point_keeps_its_codes(scale, load, inner):
    assert list(load(scale({1: "never", 10: "always", **inner})).x["c"][:4]) == [3, 1, 10, 2]


def test_a_labelled_scale_keeps_its_order_and_can_be_cut_by_its_codes(scale, load):
    path = scale({10: "always", 1: "never", 3: "often", 2: "rarely"})
    assert list(load(path).x["c"].cat.categories) == ["never", "rarely", "often", "always"]
    assert list(load(path, strata={"c": [3]}).x["c"][:4]) == [3, 1, 10, 2]
    for condition, rows in {"c >= 3": 30, "c == 'never'": 15}.items():
        study = load_study(
            path, outcome="y", treatment="d", covariates="a", subgroups={"g": condition}
        )
        assert study.subgroup("g", study.sample).sum() == rows


def test_a_frame_read_without_roles_keeps_arms_that_the_codes_would_swap(frame, tmp_path, load):
    path, labels = str(tmp_path / "f.dta"), {"d": {0: "Treatment", 1: "Control"}}
    pyreadstat.write_dta(frame.assign(d=1 - frame["d"]), path, variable_value_labels=labels)
    assert list(load(read(path)).treatment) == list(frame["d"])
