import numpy as np
import pandas as pd
import pytest

from catebench import InputError
from helpers import panel, sample_of, trial

COIN = {"propensity": 0.5}
BASE = trial(1200)
GROUP = np.arange(1200) // 20
CHANCE = np.random.default_rng(1).random(1200)
OF_GROUP = np.random.default_rng(2).random((3, 60))[:, GROUP]
BY_GROUP = BASE.assign(d=1 * (OF_GROUP[0] < 0.5))
DUMMIES = BASE.assign(**{name: 1 * (BASE[name] > 0) for name in "abcy"})
WRONG = {
    "share": (BASE, {"propensity": 0.4}, "propensity", "40.0% were treated, but"),
    "reversed column": (
        BASE.assign(
            e=np.where(GROUP % 2, 0.7, 0.3), d=1 * (np.where(GROUP % 2, 0.3, 0.7) > CHANCE)
        ),
        {"propensity": "e"},
        "propensity balance",
        "do not follow",
    ),
    "shares by level": (
        BASE.assign(c=GROUP, d=1 * (np.where(OF_GROUP[0] < 0.5, 0.2, 0.8) > CHANCE)),
        COIN,
        "propensity balance",
        "differs by 'c'",
    ),
    "a covariate of the group": (BY_GROUP.assign(c=OF_GROUP[1]), {}, "clusters", "share 'c'"),
    "an unused id": (BY_GROUP.assign(school=GROUP), {}, "clusters", "share 'school'"),
    "too fine a cluster": (
        BY_GROUP.assign(school=GROUP, id=np.arange(1200) // 2),
        {"cluster": "id"},
        "clusters",
        "share 'school'",
    ),
    "a panel without its id": (panel().drop(columns="id"), {}, "clusters", "constant among"),
    "stacked": (pd.concat([BASE] * 2), {}, "copies clusters", "1,200 rows repeat"),
    "partly stacked": (pd.concat([BASE, BASE[:100]]), {}, "copies", "100 rows repeat"),
    "resampled": (BASE.sample(1200, replace=True, random_state=0), {}, "copies clusters", "repeat"),
    "stacked dummies": (pd.concat([DUMMIES] * 3), {}, "copies", "rows repeat"),
    "a logarithm": (BASE.assign(c=np.log(BASE["y"].mask(BASE["y"] <= 0))), {}, "outcome", "'c'"),
    "a threshold": (BASE.assign(c=BASE["y"] > 1), {}, "outcome", "'c'"),
    "its source": (BASE.assign(c=BASE["y"], y=1 * (BASE["y"] > 1)), {}, "outcome", "'c'"),
    "a square": (BASE.assign(c=BASE["y"] ** 2), {}, "outcome", "'c'"),
    "brackets": (BASE.assign(c=pd.qcut(BASE["y"], 4, list("zxwy"))), {}, "outcome", "'c'"),
    "a difference": (BASE.assign(c=BASE["y"] + BASE["a"]), {}, "outcome", "'a', 'c'"),
    "take-up": (BASE.assign(c=BASE["d"] * (CHANCE < 0.6)), COIN, "balance", "'c' differs"),
    "a mediator": (BASE.assign(c=BASE["c"] + 0.4 * BASE["d"]), COIN, "balance", "'c' differs"),
    "asked of one arm": (BASE.assign(c=BASE["c"].mask(BASE["d"] == 0)), COIN, "balance", "'c'"),
}


@pytest.mark.parametrize(("frame", "roles", "checks", "words"), WRONG.values(), ids=WRONG)
def test_a_wrong_design_is_stopped_with_its_column_and_its_key(frame, roles, checks, words):
    with pytest.raises(InputError, match=words) as stop:
        sample_of(frame, **roles)
    assert f"data.skip_checks=[{checks.split()[0]}]" in stop.value.args[0]
    assert len(sample_of(frame, skip_checks=checks.split(), **roles)) == len(frame)


def test_the_cures_work():
    assert sample_of(BY_GROUP.assign(c=OF_GROUP[1], id=GROUP), cluster="id").n_clusters == 60
    assert sample_of(pd.concat([BASE] * 2).reset_index(), cluster="index").n_clusters == 1200


@pytest.mark.filterwarnings("ignore::catebench.data.sample.RowsLeftOut")
def test_sound_studies_pass():
    def studies(seed):
        frame, rng = trial(400, seed, share=0.2), np.random.default_rng([seed, 1])
        rounded = frame.round().assign(c=rng.geometric(0.2, 400).astype(str).astype(object) + "a")
        yield rounded, {"propensity": 0.2}
        yield frame.assign(c=rng.random(400) < 0.02, y=frame["y"] > 2), {"propensity": 0.2}
        yield (
            frame.sort_values("d").assign(w=rng.lognormal(0, 1, 400)),
            {"weight": "w", "propensity": 0.2},
        )
        yield (
            frame.assign(y=frame["y"].mask((frame["d"] == 0) & (frame["b"] < 0))),
            {"propensity": 0.2},
        )
        yield panel(20, seed=seed), {"cluster": "id", **COIN}

    stopped = 0
    for seed in range(40):
        for frame, roles in studies(seed):
            try:
                sample_of(frame, **roles)
            except InputError:
                stopped += 1
    assert stopped <= 2


@pytest.mark.parametrize("value", [1e-300, 1.0, -0.2, [0.5]])
def test_an_impossible_propensity_is_named(value):
    with pytest.raises(InputError, match="propensity"):
        sample_of(BASE, propensity=value)
