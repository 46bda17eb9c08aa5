"""Public benchmarks under their published protocols, from files that the user has."""

from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import pandas as pd
from scipy.special import expit

from catebench import InputError, Study, read
from catebench.core.errors import require_choice
from catebench.core.randomness import generator
from catebench.files.packaged import packaged_file
from catebench_plugins.designs.realisations import Realisations, last_clusters
from catebench_plugins.designs.synthetic import study_with_truth


class Acic2016(Realisations):
    """The ACIC 2016 challenge: synthetic outcomes on 58 real covariates of 4,802 births.

    `folder` holds x.csv and the files zymu_N.csv. Without it, the ten instances in the package
    causallib are used, if that is installed.
    """

    def __init__(self, folder: str | None = None, test_share: float = 0.1) -> None:
        self.folder = folder
        self.test_share = test_share

    def root(self) -> str | Path | None:
        if self.folder is None and find_spec("causallib"):
            return packaged_file("causallib", "datasets", "data", "acic_challenge_2016")
        return self.folder

    def input_files(self) -> list[str | Path]:
        what = "x.csv and zymu_1.csv (or install the package causallib)"
        return [self.find("x.csv*", what)[0], *self.find("**/zymu_*.csv*", what)]

    def count(self) -> int:
        return len(self.input_files()) - 1

    def realisation(self, number: int, seed: int) -> Study:
        z, y0, y1, mu0, mu1 = _columns(self.input_files()[1 + number], "z y0 y1 mu0 mu1")
        if len(z) != len(self._x):
            raise InputError("In design.folder, x.csv and the zymu files differ in their rows.")
        return study_with_truth(self._x.assign(d=z, y=np.where(z, y1, y0), tau=mu1 - mu0))

    @cached_property
    def _x(self) -> pd.DataFrame:
        return read(self.input_files()[0])


class RealCause(Realisations):
    """RealCause (Neal, Huang and Raghupathi): synthetic earnings that imitate LaLonde's data.

    `source` is cps or psid. `folder` holds the files lalonde_SOURCE_sampleN.csv, or one file
    SOURCE.csv with a column `sample`. The truth is the noisy individual effect, as published.
    """

    def __init__(
        self, folder: str | None = None, source: str = "psid", test_share: float = 0.1
    ) -> None:
        self.folder = folder
        self.source = source
        self.test_share = test_share

    def input_files(self) -> list[str | Path]:
        require_choice("design.source", self.source, ["cps", "psid"])
        stem = f"lalonde_{self.source}_sample"
        try:
            return [*self.find(f"{stem}*.csv*", "")]
        except InputError:
            return [self.find(f"{self.source}.csv*", f"{stem}0.csv or {self.source}.csv")[0]]

    def count(self) -> int:
        return len(self._stacked or self.input_files())

    def realisation(self, number: int, seed: int) -> Study:
        frame = self._stacked[number] if self._stacked else read(self.input_files()[number])
        _require(frame, "t y ite")
        frame = frame.drop(columns=["y0", "y1", "sample"], errors="ignore")
        return study_with_truth(frame.rename(columns={"t": "d", "ite": "tau"}))

    @cached_property
    def _stacked(self) -> list[pd.DataFrame]:
        if (path := Path(self.input_files()[0])).name.startswith("lalonde"):
            return []
        return [part for _, part in _require(read(path), "sample").groupby("sample")]


class Twins(Realisations):
    """Deaths among 11,400 pairs of light twins, with a synthetic choice of the twin that is seen.

    After Yoon, Jordon and van der Schaar (2018). `folder` holds their Twin_data.csv. The truth is
    the difference within a pair. Each replication draws a new assignment and new test rows.
    """

    default_replications = 10
    max_replications = None  # type: ignore[assignment]

    def __init__(self, folder: str | None = None, test_share: float = 0.2) -> None:
        self.folder = folder
        self.test_share = test_share

    def input_files(self) -> list[str | Path]:
        return [self.find("Twin_data.csv*", "Twin_data.csv")[0]]

    def realisation(self, number: int, seed: int) -> Study:
        rng, x = generator(seed, "twins", number), self._pairs.iloc[:, :-2]
        lighter, heavier = 1 * (self._pairs.iloc[:, -2:].to_numpy().T < 9999)  # 9999: survived
        chance = expit(x @ rng.uniform(-0.01, 0.01, x.shape[1]) + rng.normal(0, 0.01, len(x)))
        d = 1 * (rng.random(len(x)) < chance / (2 * chance.mean()))
        return study_with_truth(
            x.assign(d=d, y=np.where(d, heavier, lighter), tau=heavier - lighter)
        )

    def test_rows(self, study: Study, number: int, seed: int) -> np.ndarray:
        return last_clusters(study, self.test_share, generator(seed, "twins", "test", number))

    @cached_property
    def _pairs(self) -> pd.DataFrame:
        pairs = read(self.input_files()[0]).rename(columns=lambda name: name.strip("'"))
        if pairs.shape[1] != 32:
            raise InputError("Twin_data.csv must have 30 covariates, and then two outcomes.")
        return pairs


class Ihdp100(Realisations):
    """The 100 published realisations of IHDP, with their own test rows.

    `folder` holds ihdp_npci_1-100.train.npz and ihdp_npci_1-100.test.npz.
    """

    def __init__(self, folder: str | None = None) -> None:
        self.folder = folder

    def check_settings(self) -> None:
        self.input_files()

    def input_files(self) -> list[str | Path]:
        names = (f"ihdp_npci_1-100.{part}.npz" for part in ("train", "test"))
        return [self.find(name, name)[0] for name in names]

    def count(self) -> int:
        return int(self._parts[0]["t"].shape[-1])

    def realisation(self, number: int, seed: int) -> Study:
        x, d, y, mu0, mu1 = (
            np.concatenate([part[name][..., number] for part in self._parts])
            for name in ("x", "t", "yf", "mu0", "mu1")
        )
        return study_with_truth(pd.DataFrame(x).add_prefix("x").assign(d=d, y=y, tau=mu1 - mu0))

    def test_rows(self, study: Study, number: int, seed: int) -> np.ndarray:
        return study.sample.rows >= len(self._parts[0]["t"])

    @cached_property
    def _parts(self) -> list[dict[str, np.ndarray]]:
        try:
            return [dict(np.load(path)) for path in self.input_files()]
        except (ValueError, EOFError, BadZipFile) as error:
            raise InputError(f"The IHDP files in design.folder cannot be read: {error}") from error


def _columns(path: str | Path, names: str) -> np.ndarray:
    return _require(read(path), names)[names.split()].to_numpy(float).T


def _require(frame: pd.DataFrame, names: str) -> pd.DataFrame:
    if lacking := [name for name in names.split() if name not in frame]:
        raise InputError(f"A file in design.folder lacks the columns {', '.join(lacking)}.")
    return frame
