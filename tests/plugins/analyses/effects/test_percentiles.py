import numpy as np
import pytest

from helpers import analyse, panel, sample_of, small, study_of, trial


def test_the_percentile_curve_gives_a_mass_point_one_bin_and_follows_the_truth():
    frame = trial(4000, noise=0.2)
    frame["y"] = (frame["a"] + 0.2 * frame["c"]).clip(0) + frame["d"] * frame["tau"]
    study = study_of(frame, covariates=["a", "b"], propensity=0.5, subgroups={"none": "y == 0"})
    tables = analyse(
        study, ["percentiles", "sorted_effects"], bootstrap=5, refit=False
    ).findings.tables
    curve = tables["percentiles"]
    assert curve.at[0, "to"] == pytest.approx(100 * (frame.loc[frame["d"] == 0, "y"] == 0).mean())
    for column in ("estimate", "corrected"):
        assert list(curve[column].iloc[[0, -1]]) == pytest.approx([1.13, 3], abs=0.15)
    assert list(tables["sorted_effects"]["estimate"].iloc[[10, -10]]) == pytest.approx(
        [1, 3], abs=0.15
    )
    assert tables["sorted_effects none"]["estimate"].iloc[35] == pytest.approx(1, abs=0.15)


def test_held_out_predictions_draw_no_slope_under_a_placebo():
    def slopes(seed):
        frame = panel(200, seed=seed)
        model = small("random_forest").fit(sample_of(frame, cluster="id"))
        own_noise = ((frame["y"] - frame["b"]) * (1 - frame["d"])).to_numpy()
        return [
            np.polyfit(own_noise, e, 1)[0] for e in (model.predict_held_out(), model.predict(frame))
        ]

    held_out, in_sample = np.mean([slopes(seed) for seed in range(12)], axis=0)
    assert in_sample < -0.05 and abs(held_out) < 0.025
