"""The columns that a tree may split on: the covariates and, if asked, the propensity."""

from functools import cached_property

import numpy as np
import pandas as pd

from catebench import Sample
from catebench.data.schema import Covariate, Schema
from catebench.trees.forest import Forest, ForestSettings
from catebench.trees.targets import Mean

PROPENSITY = "propensity score"


class SplitColumns:
    def __init__(self, sample: Sample, with_propensity: bool) -> None:
        self._sample = sample
        self._with_propensity = with_propensity and not sample.is_simple_trial
        extra = [Covariate(PROPENSITY, None)] if self._with_propensity else []
        self.schema = Schema((*sample.schema.covariates, *extra))

    def of(self, sample: Sample) -> np.ndarray:
        codes = self._sample.schema.codes(sample.x)
        return np.column_stack([codes, sample.propensity]) if self._with_propensity else codes

    def new(self, x: pd.DataFrame, needed: np.ndarray | None = None) -> np.ndarray:
        """The propensity is left missing where it is not among the `needed` columns."""
        codes = self._sample.schema.codes(x)
        if not self._with_propensity:
            return codes
        is_needed = needed is None or codes.shape[1] in needed
        score = self._propensity.predict(codes) if is_needed else np.full(len(codes), np.nan)
        return np.column_stack([codes, score])

    @cached_property
    def _propensity(self) -> Forest:
        """New rows have no nuisances, so their score is predicted from the training rows'."""
        sample, settings = self._sample, ForestSettings(100, min_leaf=2, bag_share=0.9)
        codes, target = sample.schema.codes(sample.x), Mean(sample.propensity, sample.weight)
        return Forest(codes, sample.schema.levels, target, sample.cluster, settings, sample.seed)
