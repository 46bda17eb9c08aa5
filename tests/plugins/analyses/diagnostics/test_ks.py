from helpers import analyse, study_of, trial


def test_ks_accepts_a_shift_and_rejects_a_doubled_spread():
    frame = trial(1000)

    def p_value(outcome):
        study = study_of(frame.assign(y=outcome), covariates=["a"], propensity=0.5)
        return analyse(study, ["ks"], "constant", bootstrap=39).findings.metrics["ks_max_p"]

    assert p_value(frame["c"] + frame["d"]) > 0.1
    assert p_value(frame["c"] * (1 + frame["d"])) == 1 / 40
