import numpy as np
import pytest

from catebench import InputError
from catebench.core.randomness import generator
from catebench.core.registry import registry
from catebench.evaluation.cell import Cell
from catebench_plugins.designs.shapes import SHAPES
from helpers import ForestLearner, panel, small, study_of, trial


def cell(study, design="empirical", seed=0, **settings):
    design = registry().build("design", design, **settings)
    return Cell(study, design, small("constant"), learner=ForestLearner(100), seed=seed)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_planted_effect_is_added_to_real_outcomes(shape):
    frame = trial(1500)
    draw = cell(study_of(frame), shape=shape, strength=0.5).draw(0)
    judged, real = draw.validation, frame.iloc[draw.validation.rows]
    assert not real["d"].any()
    np.testing.assert_allclose(judged.outcome, real["y"] + judged.treatment * draw.truth)
    size = 0.5 * frame.loc[frame["d"] == 0, "y"].std()
    expected = {"zero": (0, 0), "constant": (size, 0)}.get(shape, (0, size))
    assert (draw.truth.mean(), draw.truth.std()) == pytest.approx(expected, abs=0.12)


def test_strength_and_share_hold_in_the_weighted_population():
    frame = trial(24_000)
    frame["d"] = (generator(0).random(len(frame)) < 1 / (1 + np.exp(-frame["c"]))).astype(int)
    frame["w"] = np.where(frame["c"] > 0, 10.0, 1.0) * np.where(frame["c"] > 1.5, 3, 1)
    study = study_of(frame, weight="w")
    draw = cell(study, shape="step", strength=0.5, treated_share=0.3).draw(0)
    untreated = frame[frame["d"] == 0]
    size = 0.5 * np.cov(untreated["y"], aweights=untreated["w"]) ** 0.5
    assert np.cov(draw.truth, aweights=draw.validation.weight) ** 0.5 == pytest.approx(size, 0.03)
    assert draw.sample.treated_share == pytest.approx(0.3, abs=0.04)


def test_whole_clusters_are_drawn_and_assigned_apart_from_the_validation_sample():
    frame = panel(300)
    design = cell(study_of(frame, cluster="id"), n=300)
    first, second = design.draw(0), design.draw(1)
    training, judged = (frame["id"].iloc[s.rows] for s in (first.sample, first.validation))
    assert not set(training) & set(judged)
    assert set(training.value_counts()) == set(judged.value_counts()) == {6}
    assert first.sample.is_assigned_by_cluster and len(first.sample) == 300
    assert first.validation.data_hash == second.validation.data_hash
    assert first.sample.data_hash != second.sample.data_hash


def test_assignment_follows_the_data_unless_told():
    frame = trial(4000)
    assert cell(study_of(frame)).draw(0).sample.is_simple_trial
    frame["d"] = (generator(0).random(4000) < 1 / (1 + np.exp(-frame["c"]))).astype(int)
    sample = cell(study_of(frame), treated_share=0.25).draw(0).sample
    assert (
        sample.known_propensity is None
        and np.corrcoef(sample.treatment, sample.x["c"])[0, 1] > 0.25
    )
    assert sample.treated_share == pytest.approx(0.25, abs=0.04)
    assert cell(study_of(frame), assignment="random").draw(0).sample.is_simple_trial
    with pytest.raises(InputError, match="Lower n"):
        cell(study_of(frame), n=5000).draw(0)
