import pytest

from helpers import analyse, study_of, trial


def test_a_constant_has_no_ranking_and_identical_estimators_score_the_same():
    study = study_of(trial())
    for name in ("constant", "local_constant", "zero"):
        metrics = analyse(study, ["heterogeneity"], name).findings.metrics
        assert metrics["autoc"] == metrics["qini"] == 0 and "calibration_p" not in metrics
    assert analyse(study, ["heterogeneity"]).findings.metrics["calibration_p"] < 1e-6


def test_intervals_widen_only_where_the_rows_predict_each_other():
    for design, factor in [("observed", 2**0.5), ("empirical", 1)]:
        result = analyse(study_of(trial(2000)), ["heterogeneity"], design=design)
        groups = result.findings.tables["group_effects"]
        margins = (groups["upper"] - groups["estimate"]) / groups["se"]
        assert list(margins) == pytest.approx([1.96 * factor] * 4, rel=0.01)
