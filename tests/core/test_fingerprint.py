import shutil
import subprocess
import sys
import threading
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

import catebench
from catebench.core.fingerprint import fingerprint, is_built_in
from helpers import ROOT


class Holder(catebench.CateEstimator):
    def __init__(self, value=None, n_jobs=None):
        self.value, self.n_jobs = value, n_jobs


def flat(level):
    class Flat(catebench.CateEstimator):
        def predict(self, x):
            return np.full(len(x), level)

    return Flat


def long_array(middle):
    values = np.zeros(5000)
    values[2500] = middle
    return values


class Terse:
    def __init__(self, value):
        self.value = value

    def __repr__(self):
        return "Terse"


@pytest.mark.parametrize(
    "make",
    [
        lambda number: flat(number)(),
        lambda number: flat(long_array(number))(),
        lambda number: type("Same", (Holder,), {"level": number})(),
        lambda number: Holder(long_array(number)),
        lambda number: Holder({"weights": [long_array(number)]}),
        lambda number: Holder(pd.DataFrame({"a": long_array(number), "b": "text"})),
        lambda number: Holder(np.array([Terse(number)])),
        lambda number: Holder(lambda x: x + number),
        lambda number: Holder(partial(max, number)),
        lambda number: Holder(Ridge(alpha=number)),
    ],
)
def test_what_looks_the_same_is_told_apart_by_content(make):
    assert fingerprint(make(2)) == fingerprint(make(2)) != fingerprint(make(100))


def test_a_notebooks_function_is_hashed_with_its_globals():
    def defined(level):
        cell = {"__name__": "__main__", "LEVEL": level}
        exec("def effect(x): return [LEVEL for _ in x]", cell)
        return cell["effect"]

    assert fingerprint(defined(1)) == fingerprint(defined(1)) != fingerprint(defined(2))


def test_cycles_and_hidden_content():
    cycle = [1]
    cycle.append(cycle)
    locks = threading.Lock(), threading.Lock()
    assert len({fingerprint(cycle), fingerprint([1, [1]]), *map(fingerprint, locks)}) == 4


VALUES = st.recursive(
    st.none() | st.integers(-2, 2) | st.text("a|'", max_size=2), lambda v: st.lists(v, max_size=3)
)


@given(VALUES, VALUES)
def test_values_have_the_same_hash_only_if_they_are_equal(first, second):
    assert (fingerprint(first) == fingerprint(second)) == (first == second)


def test_files_count_by_content_and_threads_do_not_count(folder):
    class Declares(Holder):
        def input_files(self):
            return ["table.bin"]

    def keys(content):
        (folder / "table.bin").write_bytes(content)
        return fingerprint(Declares()), fingerprint(Holder("table.bin"))

    first = keys(b"1")
    assert not set(first) & set(keys(b"22")) and first == keys(b"1")
    assert fingerprint(Holder(n_jobs=1)) == fingerprint(Holder(n_jobs=2))
    assert is_built_in(catebench.estimator("stacked")) and not is_built_in(Holder())


def test_a_caption_changes_the_key_of_a_run_but_of_no_fit(folder):
    for package in ("framework/catebench", "plugins/catebench_plugins"):
        name = package.partition("/")[2]
        shutil.copytree(ROOT / package, name, ignore=shutil.ignore_patterns("__pycache__"))

    def after_editing(path):
        with (folder / path).open("a") as file:
            file.write("# edited\n")
        code = "from catebench.core.sources import own_code as c; print(c(True), c(False))"
        return subprocess.check_output([sys.executable, "-c", code], text=True).split()

    fits, runs = zip(
        after_editing("catebench/display/tables.py"),
        after_editing("catebench_plugins/analyses/effects/heterogeneity.py"),
        after_editing("catebench_plugins/estimators/floors.py"),
        strict=True,
    )
    assert fits[0] == fits[1] != fits[2] and len(set(runs)) == 3


def test_annotations_have_no_say_and_need_not_be_importable():
    def annotated():
        class Scaled(catebench.CateEstimator):
            fitted: OnlyForTypeCheckers  # noqa: F821

            def __init__(self, scale: OnlyForTypeCheckers = 1):  # noqa: F821
                self.scale = scale

        return Scaled

    assert annotated()(2).get_params() == {"scale": 2}
    assert fingerprint(annotated()(2)) == fingerprint(annotated()(2)) != fingerprint(annotated()(3))
