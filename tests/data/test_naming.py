import numpy as np
import pytest

from catebench.data.naming import Naming
from helpers import study_of, trial


@pytest.fixture
def naming():
    frame = trial(2000).assign(
        year=np.resize([1979, 1980, 1981], 2000), man=np.resize([0, 1], 2000)
    )
    frame["city"] = np.resize(["a", "New York"], 2000)
    labels = {"a": "age", "b": "body mass", "man": "male", "city": "town"}
    study = study_of(frame, covariates=["a", "b", "year", "man", "city"], labels=labels)
    return Naming(study, study.sample)


def test_terms_get_labels_and_levels_stay(naming):
    terms = ["a", "b missing", "city=a", "(intercept)", "above all", "a x city=New York"]
    said = ["age", "body mass missing", "town: a", "(intercept)", "above all"]
    assert list(map(naming.term, terms)) == [*said, "age \N{MULTIPLICATION SIGN} town: New York"]


def test_cuts_are_rounded_only_where_the_rows_allow(naming):
    assert naming.rule("a <= 0.123456 or missing") == "age <= 0.123 or missing"
    assert naming.rule("year <= 1979.5") == "year <= 1979.5"
    assert naming.rule("man > 0.5") == "male: yes"
    assert naming.stratum("a", "> -0.43219 to 0.43219") == "> -0.432 to 0.432"
    assert naming.stratum("year", ">= 1982") == ">= 1982"
