"""What a study says whatever the estimator."""

from catebench.contracts.analysis import Findings
from catebench.contracts.design import Draw


def study_findings(draw: Draw) -> Findings:
    return Findings()
