import numpy as np
import pandas as pd
import pyreadstat
import pytest

from catebench import InputError
from catebench.core.randomness import generator
from catebench.core.registry import registry
from catebench.stats.balance import arm_moments
from catebench_plugins.datasets.college import _AUTHORS
from catebench_plugins.datasets.jobs_first import _VARIABLES


def data(name, **settings):
    return registry().build("data", name, **settings)


def test_nsw_and_cps_have_their_published_differences():
    for name, difference in [("nsw", 1794), ("cps", -8498)]:
        means = data(name).frame.groupby("treat")["re78"].mean()
        assert round(means[1] - means[0]) == difference


def test_the_synthetic_trial_has_the_moments_of_table_2_and_a_true_cate():
    study = data("jobs_first_synthetic")
    frame = study.frame
    assert (len(frame), study.sample.n_clusters) == (33_614, 4802)
    assert [len(study.covariate_set(name)) for name in study.sets] == [2, 13, 68]
    arms = frame.assign(none=frame["earnings"] == 0).groupby("jobs_first")
    assert list(arms["earnings"].mean()) == pytest.approx([1125, 1173], abs=70)
    assert list(arms["earnings"].std()) == pytest.approx([1868, 1789], abs=170)
    assert list(arms["none"].mean()) == pytest.approx([0.55, 0.49], abs=0.035)
    assert list(frame["tau"].quantile([0.01, 0.99])) == pytest.approx([-600, 400], abs=120)
    assert (frame["tau"] < 0).mean() == pytest.approx(0.25, abs=0.02)
    controls = frame[frame["jobs_first"] == 0]
    groups = pd.cut(
        controls["earnings"] / controls["poverty_line"], [-1, 0, 0.5, 0.75, 1.5, 2.1, 99]
    )
    none, low, _, around, _, high = controls.groupby(groups)["tau"].mean()
    assert min(none, low) > 100 and around < -300 and abs(high) < 50
    assert frame["earnings"][frame["jobs_first"] == 1].between(1, 905).mean() > 0.03
    # The same people under a placebo give each treated row's individual effect.
    effects = frame["earnings"] - data("jobs_first_synthetic", effect=0.0).frame["earnings"]
    treated = frame.assign(effect=effects)[frame["jobs_first"] == 1]
    means = treated.groupby(pd.qcut(treated["tau"], 5))[["tau", "effect"]].mean()
    np.testing.assert_allclose(means["effect"], means["tau"], atol=35)


@pytest.fixture
def mdrc():
    """Random values in the layout of MDRC's file."""
    rng = generator(0)
    frame = pd.DataFrame({name: rng.integers(0, 2, 40) * 1.0 for name in _VARIABLES})
    amounts = frame.filter(regex=r"q\d").columns
    frame[amounts] *= rng.integers(1, 5000, (40, len(amounts)))
    frame = frame.assign(pufid=np.arange(40.0), kidcount=[0, 2, np.nan, 1] * 10)
    return frame.rename(columns={"treatmnt": "TREATMNT", "ernq3": "ErnQ3"})


@pytest.mark.parametrize(
    ("suffix", "write"), [("dta", pyreadstat.write_dta), ("xpt", pyreadstat.write_xport)]
)
def test_the_mdrc_file_becomes_person_quarters(mdrc, tmp_path, suffix, write):
    write(mdrc, path := str(tmp_path / f"ctadmrec.{suffix}"))
    frame = (study := data("jobs_first", path=path)).frame
    assert len(study.sample) == 280 and len(study.covariate_set("decent")) == 13
    third = frame[frame["quarter"] == 3]
    assert list(third["earnings"]) == list(mdrc["ErnQ3"])
    assert list(third["poverty_line"][:2]) == [(7890 + 2720) / 4, (7890 + 2 * 2720) / 4]
    assert third["poverty_line_extra_child"].iloc[1] == (7890 + 3 * 2720) / 4
    assert list(third["children_missing"][:4]) == [0, 0, 1, 0]
    assert len(data("jobs_first", path=path, drop_highest=1).frame) == 273


def test_a_missing_mdrc_variable_is_named_with_its_key(mdrc, tmp_path):
    pyreadstat.write_dta(
        mdrc.rename(columns={"kidcount": "nkids"}), path := str(tmp_path / "f.dta")
    )
    with pytest.raises(InputError, match=r"names={'kidcount': 'NAME'}"):
        data("jobs_first", path=path)
    assert data("jobs_first", path=path, names={"kidcount": "nkids"}).frame["children"].max() == 2


def test_the_synthetic_survey_has_the_moments_of_table_1():
    sample = data("college_synthetic", n=20_000).sample
    columns = sample.x[["ability", "mother_education", "expects_college"]].assign(y=sample.outcome)
    moments = arm_moments(columns, sample.treatment, sample.weight)
    assert sample.treated_share == pytest.approx(0.26, abs=0.01)
    assert list(moments["treated_mean"]) == pytest.approx([0.586, 13.22, 0.822, 0.164], rel=0.12)
    assert list(moments["control_mean"]) == pytest.approx(
        [-0.054, 11.54, 0.344, 0.398], rel=0.1, abs=0.03
    )


def test_the_preset_for_the_authors_file(tmp_path):
    frame = pd.DataFrame(generator(0).random((50, 23)), columns=[*_AUTHORS.split(), "lowwaprop"])
    frame.assign(compcoll25=np.arange(50) % 2).to_csv(tmp_path / "college.csv", index=False)
    assert (
        len(data("college_authors", path=str(tmp_path / "college.csv")).sample.schema.names) == 22
    )
