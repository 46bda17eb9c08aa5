import pandas as pd
import pytest

from catebench.display.headline import against_constant, effect_sentences

RUN = {"estimator": "tree", "name": "tree", "n_rows": 100, "n_clusters": 100, "n_clipped": 0}
RUN |= {"ate": 1.0, "ate_se": 0.5, "ate_lower": 0.02, "ate_upper": 1.98, "att": 2.0, "ato": 3.0}


def said(*changes):
    return " ".join(effect_sentences(pd.DataFrame([RUN | change for change in changes])))


@pytest.mark.parametrize(
    ("shares", "start"),
    [
        ((0.01, 0), "The average effect is 1 (standard error 0.5; 95% interval 0.02 to 1.98)."),
        ((0.4, 0), "The average effect on the treated is 2"),
        ((0.4, 0.3), "The average effect where the arms overlap is 3"),
    ],
)
def test_the_headline_leads_with_what_is_identified(shares, start):
    text = said({"ate_unsupported": shares[0], "att_unsupported": shares[1], "ato_unsupported": 0})
    assert text.startswith(start) and ("do not identify" in text) == (shares[0] > 0.02)


def test_runs_that_agree_are_not_penalised_and_one_lucky_run_is():
    assert "differs between units (p = 0.030" in said(*[{"heterogeneity_p": 0.03}] * 3)
    assert "No heterogeneity" in said(*({"heterogeneity_p": p} for p in (0.03, 0.5, 0.5)))
    assert "heterogeneity" not in said({})


def test_beating_a_constant_allows_for_the_number_of_rivals():
    def verdict(*z):
        rows = [RUN | {"score_mse_diff": value, "score_mse_diff_se": 1} for value in z]
        return against_constant(pd.DataFrame(rows), "score_mse_diff", False)

    assert verdict(-1.8) == ["Better than a constant effect: tree."]
    assert verdict(-1.8, 0, 0) == ["No estimator clearly beats a constant effect."]
