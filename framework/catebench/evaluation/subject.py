"""What a run is about, in its readers' words."""

from dataclasses import dataclass, field
from typing import Self

from catebench.contracts.design import Draw
from catebench.data.arms import Arms, plain_arms
from catebench.data.columns import listed


@dataclass(frozen=True)
class Subject:
    synthetic: bool = False
    outcome: str = ""
    treatment: str = ""
    is_binary: bool = False  # the outcome
    is_random: bool = False  # Assignment was declared so.
    better: str = "higher"
    counts: dict[str, int] = field(default_factory=dict)
    caveats: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, draw: Draw) -> Self:
        study, sample = draw.study, draw.sample
        treatment = study.name_of(study.roles["treatment"])
        arms = Arms.of(
            study.frame[study.roles["treatment"]], study.treated, study.control, study.arms
        )
        if plain_arms(arms.names) is None:
            treatment += f" ({' or '.join(arms.names[1:])}, against {arms.names[0]})"
        treated = int((sample.treatment if sample.take_up is None else sample.take_up).sum())
        counts = {"rows": len(sample), "treated": treated, "controls": len(sample) - treated}
        counts |= {"clusters": sample.n_clusters} if sample.is_clustered else {}
        return cls(
            bool(study.synthetic),
            study.label,
            treatment,
            bool(((sample.outcome == 0) | (sample.outcome == 1)).all()),
            sample.known_propensity is not None,
            study.better,
            counts | {"covariates adjusted for": sample.controls.shape[1]},
            [str(caveat) for caveat in listed(study.caveats)],
        )

    @property
    def facts(self) -> str:
        """For the foot of a table."""
        if not self.counts:
            return ""
        clusters = self.counts.get("clusters")
        sample = f"{self.counts['rows']:,} rows" + (
            f" in {clusters:,} clusters" if clusters else ""
        )
        return f"Outcome: {self.outcome}. Treatment: {self.treatment}. The sample has {sample}."
