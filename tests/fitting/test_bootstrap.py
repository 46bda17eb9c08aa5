import numpy as np
import pandas as pd
import pytest

from catebench.contracts.design import Draw
from catebench.fitting.bootstrap import Bootstrap
from catebench.fitting.fit import Fit
from helpers import panel, sample_of, small, study_of


def test_a_bootstrap_draw_is_weighted_whole_clusters_with_nuisances_of_its_own():
    study = study_of(frame := panel(60), cluster="id")
    sample = sample_of(frame, cluster="id")
    draw, again = (
        next(iter(Bootstrap(Fit(small("constant"), Draw(study, sample)), 1))) for _ in "12"
    )
    people = pd.Series(draw.sample.weight).groupby(frame["id"].to_numpy()[draw.sample.rows])
    assert set(people.size()) == {6} and set(people.nunique()) == {1}
    assert people.first().sum() / people.first().min() == pytest.approx(60)
    assert not np.allclose(draw.sample.outcome_0, sample.outcome_0[draw.sample.rows])
    np.testing.assert_array_equal(draw.effects, again.effects)
