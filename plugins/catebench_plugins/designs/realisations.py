"""Designs whose replications are read from files: a benchmark's realisations."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from catebench import Design, Draw, InputError, Study
from catebench.contracts.design import DesignInput
from catebench.core.paths import natural_order
from catebench.core.setting_checks import require_number


class Realisations(Design):
    """Realisation i is permuted with the seed 42 + i, and its last `test_share` is held out.

    That is the protocol of Balazadeh and others (2025), so the rows do not depend on `seed`.
    """

    uses_data = False
    is_simulated = False
    folder: str | None
    test_share: float

    def count(self) -> int:
        """How many realisations there are."""
        raise NotImplementedError

    def realisation(self, number: int, seed: int) -> Study:
        raise NotImplementedError

    def root(self) -> str | Path | None:
        return self.folder

    def test_rows(self, study: Study, number: int, seed: int) -> np.ndarray:
        return last_clusters(study, self.test_share, np.random.default_rng(42 + number))

    @property
    def default_replications(self) -> int:  # type: ignore[override]
        return self.count()

    @property
    def max_replications(self) -> int:  # type: ignore[override]
        return self.count()

    def check_settings(self) -> None:
        require_number("design.test_share", self.test_share, 0, 0.9)
        self.input_files()

    def prepare(self, setting: DesignInput) -> Callable[[int], Draw]:
        def draw(number: int) -> Draw:
            study = self.realisation(number, setting.seed)
            return divided(study, self.test_rows(study, number, setting.seed), setting, number)

        return draw

    def find(self, pattern: str, what: str) -> list[Path]:
        """The folder's files of this pattern, with the numbers in their names in rising order."""
        if self.root() is None:
            raise InputError(f"design.folder is required. Name the folder that holds {what}.")
        root = Path(str(self.root())).expanduser()
        visible = (p for p in root.glob(pattern) if p.is_file() and not p.name.startswith("."))
        if not (found := sorted(visible, key=natural_order)):
            raise InputError(f"design.folder is '{root}', which does not hold {what}.")
        return found


def last_clusters(study: Study, share: float, rng: np.random.Generator) -> np.ndarray:
    """A mask of the rows whose clusters come last in a random order."""
    sample = study.sample
    order = rng.permutation(sample.n_clusters)
    return np.isin(sample.cluster, order[int(len(order) * (1 - share)) :])


def divided(study: Study, is_test: np.ndarray, setting: DesignInput, number: int) -> Draw:
    """Training sees no test row. A few test rows could not fit nuisances, so theirs use all."""
    whole = setting.adopt(study.sample, "whole", number)
    truth = study.true_effects(whole)
    assert truth is not None
    if not is_test.any():
        return Draw(study, whole, truth=truth)
    training = setting.adopt(whole.subset(~is_test), "training", number)
    return Draw(study, training, whole.subset(is_test), truth[is_test], truth[~is_test])
