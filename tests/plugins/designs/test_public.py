"""The benchmarks' protocols, on small synthetic files in their layouts."""

import numpy as np
import pandas as pd
import pytest

import catebench
from catebench.contracts.design import DesignInput
from helpers import trial


def draws(name, seed=0, **settings):
    design = catebench.plugin("design", name, **settings)
    return design, design.prepare(DesignInput(None, seed, lambda sample, *_: sample.refitted()))


def published_test_rows(count, number):
    return np.sort(np.random.default_rng(42 + number).permutation(count)[int(0.9 * count) :])


def test_acic_files_are_taken_in_their_numbers_order(folder):
    frame = trial(100)
    frame[["a", "b"]].to_csv("x.csv", index=False)
    for number in (1, 2, 10):
        outcomes = {"y0": frame["c"], "y1": frame["c"] + 5, "mu0": 1, "mu1": 1 + number}
        pd.DataFrame({"z": frame["d"], **outcomes}).to_csv(f"zymu_{number}.csv", index=False)
    design, draw = draws("acic2016", folder=".")
    assert design.default_replications == 3 and [draw(i).truth[0] for i in range(3)] == [1, 2, 10]
    np.testing.assert_array_equal(draw(2).validation.rows, published_test_rows(100, 2))
    sample = draw(0).sample
    np.testing.assert_allclose(sample.outcome, (frame["c"] + 5 * frame["d"])[sample.rows])
    assert len(sample.whole) == 90 and list(sample.controls) == ["a", "b"]
    with pytest.raises(catebench.InputError, match="replications is 4"):
        catebench.analyse(design=design, replications=4)


@pytest.mark.parametrize("is_stacked", [False, True])
def test_realcause_never_shows_a_potential_outcome(folder, is_stacked):
    frames = [
        trial(100, n).rename(columns={"d": "t", "tau": "ite"}).assign(y0=1, y1=2) for n in (0, 1)
    ]
    if is_stacked:
        pd.concat([f.assign(sample=n) for n, f in enumerate(frames)]).to_csv(
            "cps.csv.xz", index=False
        )
    for number, frame in enumerate([] if is_stacked else frames):
        frame.to_csv(f"lalonde_cps_sample{number}.csv", index=False)
    design, draw = draws("realcause", folder=".", source="cps")
    assert design.default_replications == 2 and list(draw(1).sample.controls) == ["a", "b", "c"]
    np.testing.assert_array_equal(draw(1).truth, frames[1]["ite"][published_test_rows(100, 1)])


def test_twins_shows_one_of_each_pair(folder):
    rng = np.random.default_rng(0)
    pairs = pd.DataFrame(rng.integers(5, size=(400, 30))).add_prefix("x")
    pairs.assign(lighter=3, heavier=9999).to_csv("Twin_data.csv", index=False)
    draw = draws("twins", folder=".")[1](0)
    np.testing.assert_array_equal(draw.sample.outcome, 1 - draw.sample.treatment)
    assert (draw.truth == -1).all() and len(draw.truth) == 80


def test_ihdp_100_keeps_its_own_test_rows(folder):
    rng = np.random.default_rng(0)
    for part, rows, effect in [("train", 60, 1), ("test", 10, 2)]:
        arrays = {name: rng.random((rows, 2)) for name in ("yf", "mu0")}
        arrays |= {"x": rng.random((rows, 3, 2)), "t": rng.integers(2, size=(rows, 2))}
        np.savez(f"ihdp_npci_1-100.{part}.npz", **arrays, mu1=arrays["mu0"] + effect)
    draw = draws("ihdp_100", folder=".")[1](1)
    assert draw.truth == pytest.approx([2] * 10) and draw.training_truth == pytest.approx([1] * 60)


def test_ihdp_has_a_new_surface_each_time_with_an_effect_of_four_on_the_treated():
    _, draw = draws("ihdp")
    spreads = set()
    for one in map(draw, range(3)):
        assert (len(one.sample), len(one.validation)) == (672, 75)
        assert one.study.frame.query("d == 1")["tau"].mean() == pytest.approx(4)
        spreads.add(one.study.frame["tau"].std())
    assert len(spreads) == 3


def test_a_folder_is_pooled_and_an_error_names_its_file_and_key(folder):
    for number in range(2):
        trial(100 + 50 * number, number).assign(tau=number + 1).to_stata(f"{number}.dta")
    settings = {"folder": ".", "pattern": "*.dta", "covariates": ["a", "b"]}
    options = {"estimator": "zero", "analyses": [], "measures": ["pehe"]}
    design = catebench.plugin("design", "folder", **settings)
    metrics = catebench.analyse(design=design, **options).metrics
    assert (metrics["replications"], metrics["pehe"], metrics["cate_mse"]) == (2, 1.5, 2.5)
    with pytest.raises(catebench.InputError, match=r"0\.dta.*'effect'"):
        catebench.analyse(design=design.clone(truth="effect"), **options)
