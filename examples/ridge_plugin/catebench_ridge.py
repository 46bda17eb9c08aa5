"""A whole catebench plugin."""

from sklearn.linear_model import Ridge

import catebench


class RidgeOnScores(catebench.CateEstimator):
    """Ridge regression of the doubly robust score on the covariates."""

    def __init__(self, alpha: float = 1.0):
        self.alpha = alpha

    def fit(self, sample):
        self.model_ = Ridge(self.alpha).fit(self.matrix(sample.x), sample.dr_score, sample.weight)
        return self

    def predict(self, x):
        return self.model_.predict(self.matrix(x))


@catebench.hookimpl
def catebench_estimators():
    return {"ridge": RidgeOnScores}
