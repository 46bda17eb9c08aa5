import numpy as np
import pytest

from catebench.display.headline import cautions
from catebench.evaluation.subject import Subject
from catebench.inference.attrition import Attrition
from helpers import analyse, sample_of, study_of, trial

pytestmark = pytest.mark.filterwarnings("ignore::catebench.data.sample.RowsLeftOut")


def losing(arm, seed=0, n=2000):
    frame, rng = trial(n, seed), np.random.default_rng([seed, 1])
    is_lost = rng.random(n) < 0.1 + 0.5 * (frame["d"] == arm) * (frame["b"] < 0)
    return frame.assign(y=frame["y"].mask(is_lost))


def bounds(frame):
    sample = sample_of(frame, propensity=0.5, skip_checks="all")
    return Attrition(sample.assigned, sample).bounds()


@pytest.mark.parametrize("arm", [0, 1])
def test_the_bounds_equal_trimming_by_hand(arm):
    frame = losing(arm)
    seen, by_arm = frame["y"].notna().groupby(frame["d"]).mean(), frame.dropna().groupby("d")["y"]
    fuller = np.sort(by_arm.get_group(1 - arm))
    count = round(len(fuller) * seen[arm] / seen[1 - arm])
    gaps = np.array([fuller[:count].mean(), fuller[-count:].mean()]) - by_arm.mean()[arm]
    expected = sorted(-gaps if arm else gaps)
    assert [bound.value for bound in bounds(frame)] == pytest.approx(expected, abs=0.005)


def test_their_errors_equal_their_spread():
    found = np.array(
        [[(b.value, b.se) for b in bounds(losing(0, seed, 500))] for seed in range(100)]
    )
    assert found[..., 1].mean(axis=0) == pytest.approx(found[..., 0].std(axis=0), rel=0.15)


def test_the_headline_names_the_arm_that_was_lost_and_only_if_they_differ():
    def headline(frame):
        findings = analyse(study_of(frame, propensity=0.5), [], "constant").findings
        assert findings.tables["missing_outcomes"]["missing"][:2].sum() == frame["y"].isna().sum()
        return " ".join(cautions(findings.metrics, Subject()))

    frame = trial(2000)
    said = headline(frame.assign(y=frame["y"].mask((frame["d"] == 0) & (frame["y"] < -0.5))))
    assert "Only controls were lost" in said and "Lee's bounds" in said
    assert "Lee" not in headline(frame.assign(y=frame["y"].mask(frame.index % 10 == 0)))
