"""The cases of the benchmarks. All have synthetic effects.

A case is a frame with the treatment `d`, the outcome `y`, the true effect `tau` and, in panels,
the cluster `id`, and in surveys the weight `w`. Every other column is a covariate.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import catebench
from catebench.contracts.design import DesignInput
from catebench.core.randomness import generator
from catebench.core.registry import registry

ROLES = ["d", "y", "tau", "id", "w"]


def from_folder(folder, pattern):
    return {path.stem: pd.read_csv(path) for path in sorted(Path(folder).glob(f"{pattern}.csv"))}


def sample_of(case, **options):
    covariates = [name for name in case if name not in ROLES]
    cluster, weight = (name if name in case else None for name in ("id", "w"))
    return catebench.Sample.from_frame(case, "y", "d", covariates, None, cluster, weight, **options)


def synthetic(design, n, seed=0, **settings):
    return registry().build("design", design, **settings).simulate(generator(seed, design), n)


def drawn(design, study=None, seed=0, **settings):
    """The judged sample of a design that has no `simulate`."""

    def adopt(sample, *scope):
        return sample

    setting = DesignInput(study, seed, adopt)
    draw = registry().build("design", design, **settings).prepare(setting)(0)
    sample = draw.judged
    case = sample.x.assign(d=sample.treatment, y=sample.outcome, tau=draw.truth)
    return case.assign(id=sample.cluster) if sample.is_clustered else case


def heavy_tailed(case, seed):
    """Add noise from a t distribution with three degrees of freedom."""
    return case.assign(y=case["y"] + generator(seed, "tails").standard_t(3, len(case)))


def designs(seed=0):
    """Real covariates and outcomes with planted effects, and some synthetic designs."""
    cps = registry().build("data", "cps")
    employed = replace(cps, frame=cps.frame.assign(re78=np.sign(cps.frame["re78"])))
    shapes = ("sine", "linear", "step", "interaction", "learned")
    cases = {f"cps_{shape}": drawn("empirical", cps, seed, shape=shape) for shape in shapes}
    cases["cps_binary"] = drawn("empirical", employed, seed, strength=0.4)
    cases["cps_noisy_trial"] = drawn("empirical", cps, seed, assignment="random", noise=0.5)
    cases["ihdp"] = drawn("ihdp", seed=seed, test_share=0.0)
    for number in (1, 2, 3):
        cases[f"athey_imbens_{number}"] = synthetic(f"athey_imbens_{number}", 1000, seed)
    cases["heavy_tails"] = heavy_tailed(synthetic("athey_imbens_2", 2000, seed + 1), seed)
    cases["panel"] = synthetic("panel", 4000, seed)
    cases["panel_heavy_tails"] = heavy_tailed(synthetic("panel", 4000, seed + 1), seed)
    return cases
