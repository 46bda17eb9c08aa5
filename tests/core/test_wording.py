import pytest

import catebench
from catebench import InputError
from catebench.core.wording import command_line
from helpers import trial


@pytest.mark.parametrize(
    ("written", "in_python"),
    [
        ("Set data.dayfirst=true or false.", "Set dayfirst=True or false."),
        ("Add data.covariates=[age,earn*] or all.", "Add covariates=['age', 'earn*'] or all."),
        ("Declare data.missing.c=[-9,-8].", "Declare missing={'c': [-9, -8]}."),
        ("data.sets.few is empty.", "sets['few'] is empty."),
        ("Set data.decimal=. or data.decimal=','.", "Set decimal='.' or decimal=','."),
        ("analysis.strata.level is 95.", "level is 95."),
        (
            "Use design=observed, or data.propensity=0.5.",
            "Use design='observed', or propensity=0.5.",
        ),
        ("There is no file 'my data.csv' (data.path).", "There is no file 'my data.csv' (frame)."),
        ("The row's 'data.x' isn't in data.cluster.", "The row's 'data.x' isn't in cluster."),
        ("Add data. Or read a/data.csv.", "Add data. Or read a/data.csv."),
    ],
)
def test_a_key_becomes_an_argument(written, in_python):
    error = InputError(written)
    assert str(error) == in_python and error.args[0] == written
    with command_line():
        assert str(error) == written


def test_the_plain_python_interface_names_arguments():
    with pytest.raises(InputError, match=r"^n_trees is 'many'"):
        catebench.estimator("causal_forest", n_trees="many")
    with pytest.raises(InputError, match=r"^covariates is required"):
        _ = catebench.Study(trial(), "y", "d").sample
    with pytest.raises(InputError, match="treated") as caught:
        catebench.Sample.from_frame(trial().assign(d=[0, 1, 2] * 200), "y", "d", ["a"])
    assert "data.treated" in caught.value.args[0] and "data.treated" not in str(caught.value)
