"""Every built-in plugin refuses a setting that cannot work when it is built."""

import pytest

from catebench import InputError
from catebench.core.registry import defaults, key_prefix, registry
from catebench.evaluation.building import STUDY_KEYS

KINDS = ("estimator", "nuisance", "analysis", "design", "measure")
SETTINGS = [
    (kind, name, key, default)
    for kind in KINDS
    for name, entry in registry().entries[kind].items()
    if entry.plugin == "builtin"
    for key, default in defaults(registry().load(kind, name)).items()
    if not (name == "folder" and key in STUDY_KEYS)  # Columns are checked against each file.
]
# These have no upper limit, and take null for their usual rule.
UNBOUNDED = {"seed", "n_jobs", "linear", "second_order", "benefit", "disregard", "poverty_line"}
SIGNED = {"strength", "average"}
NULLABLE = {"column_share", "bins"}


def bad_values(key, default):
    if key in ("baseline", "benchmarks", "covariates"):
        return [3]
    if default is None or isinstance(default, str):
        return ["nonsense", *([None, 3] if default else [])]
    values = ["nonsense", float("nan"), [1, 2], *([] if key in SIGNED else [-2])]
    values += [] if key in UNBOUNDED else [10**9]
    values += [] if key in NULLABLE else [None]
    return values + ([95, 1.0] if key == "level" else [])


@pytest.mark.parametrize(("kind", "name", "key", "default"), SETTINGS)
def test_a_bad_setting_is_refused_by_its_key(kind, name, key, default):
    prefix = key_prefix(kind, name)
    for value in bad_values(key, default):
        with pytest.raises(InputError) as refusal:
            registry().build(kind, name, **{key: value})
        assert f"{prefix}.{key}" in refusal.value.args[0], value


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("r_learner", {"regressor": "lightgmb"}, "Did you mean 'lightgbm'"),
        ("r_learner", {"regressor": "VotingRegressor"}, "cannot be built"),
        ("local_constant", {"strata": {"age": "tercile"}}, "Did you mean 'terciles'"),
        ("econml", {"options": {"fit_cate_intercep": True}}, "Did you mean 'fit_cate_intercept'"),
    ],
)
def test_names_inside_a_setting_are_checked_too(name, settings, message):
    with pytest.raises(InputError, match=message):
        registry().build("estimator", name, **settings)
