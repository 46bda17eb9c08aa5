"""Any folder of files with a true effect."""

from pathlib import Path

from catebench import InputError, Study
from catebench.data.columns import Names
from catebench.files.loading import load_study
from catebench_plugins.designs.realisations import Realisations


class Folder(Realisations):
    """Your own benchmark: each file of a folder is a replication, with a column of true effects.

    The other settings are the `data.` keys of the same names. `test_share=0` judges held-out
    predictions for all rows.
    """

    def __init__(
        self,
        folder: str | None = None,
        pattern: str = "*.csv*",
        outcome: str = "y",
        treatment: str = "d",
        truth: str = "tau",
        covariates: Names | None = None,
        cluster: str | None = None,
        weight: str | None = None,
        propensity: str | float | None = None,
        skip_checks: Names | None = None,
        test_share: float = 0.1,
    ) -> None:
        self.folder = folder
        self.pattern = pattern
        self.outcome = outcome
        self.treatment = treatment
        self.truth = truth
        self.covariates = covariates
        self.cluster = cluster
        self.weight = weight
        self.propensity = propensity
        self.skip_checks = skip_checks
        self.test_share = test_share

    def check_settings(self) -> None:
        super().check_settings()
        if self.covariates is None:
            raise InputError(
                "design.covariates is required, because such files often hold both potential "
                "outcomes. Add design.covariates=[x*] or design.covariates=all."
            )
        if self.truth is None:
            raise InputError("design.truth is null. Name the column of true effects.")

    def input_files(self) -> list[str | Path]:
        if not self.pattern or Path(str(self.pattern)).is_absolute():
            raise InputError("design.pattern takes names within design.folder, such as '*.dta'.")
        return [*self.find(str(self.pattern), f"files that match design.pattern='{self.pattern}'")]

    def count(self) -> int:
        return len(self.input_files())

    def realisation(self, number: int, seed: int) -> Study:
        own = ("folder", "pattern", "test_share")
        roles = {key: value for key, value in self.get_params().items() if key not in own}
        path = Path(self.input_files()[number])
        try:
            study = load_study(path, **roles, synthetic=True)
            _ = study.sample
        except InputError as error:
            message = error.args[0]
            for key in roles:
                message = message.replace(f"data.{key}", f"design.{key}")
            raise InputError(f"In '{path.name}': {message}") from error
        return study
