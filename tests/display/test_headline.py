import pytest

from catebench.display.headline import cautions, effect_sentences
from catebench.evaluation.subject import Subject

RUN = {"n_rows": 100, "n_clusters": 100, "n_clipped": 0, "ato_unsupported": 0}
RUN |= {"ate": 1.0, "ate_se": 0.5, "ate_lower": 0.02, "ate_upper": 1.98, "att": 2.0, "ato": 3.0}
SUBJECT = Subject(outcome="pay (US$)", treatment="training")


@pytest.mark.parametrize(
    ("shares", "rest"),
    [
        ((0.01, 0), " is 1.00 (95% interval 0.02 to 1.98; standard error 0.50)."),
        ((0.4, 0), ", among the treated, is 2.00"),
        ((0.4, 0.3), ", where the arms overlap, is 3.00"),
    ],
)
def test_the_headline_leads_with_what_is_identified(shares, rest):
    metrics = RUN | {"ate_unsupported": shares[0], "att_unsupported": shares[1]}
    first = effect_sentences(metrics, SUBJECT)[0]
    assert first.startswith(f"The average effect of training on pay (US$){rest}")
    assert ("do not identify" in " ".join(cautions(metrics, SUBJECT))) == (shares[0] > 0.02)


def test_only_a_trial_needs_no_word_on_confounding():
    assert "not declared random" in cautions(RUN, SUBJECT)[0]
    assert not cautions(RUN, Subject(outcome="pay", is_random=True))
