"""The default regressor of the learners."""

from catebench.contracts.regressor import CrossFit, Problem, Regressor
from catebench.fitting.regressors import blend, cross_fit


class Blend(Regressor):
    """The average of a constant, the smooth model and boosted trees that predicts best."""

    def cross_fit(self, problem: Problem) -> CrossFit:
        return blend([cross_fit(name, problem) for name in ("mean", "smooth", "boosted")], problem)
