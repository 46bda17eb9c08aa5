"""A file as people save it gives the same sample as a clean one, or a message."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from catebench import InputError
from catebench_plugins.datasets.file import file
from helpers import trial

ROLES = {"outcome": "y", "treatment": "d", "covariates": ["a", "b", "c"]}


@pytest.fixture
def frame():
    table = trial(60).drop(columns="tau").round(2)
    table = table.assign(
        a=table["a"].mask(table.index % 9 == 1), c=(table["c"].abs() * 5000).round(1)
    )
    return table.assign(b=np.resize(["Zürich", "Genève", "St. Gallen"], 60))


def read(path, **options):
    return file(str(path), **ROLES | options).sample


def assert_same(sample, frame):
    expected = frame[["a", "b", "c"]].astype({"b": "category"})
    pd.testing.assert_frame_equal(
        sample.x.set_axis(list("abc"), axis=1), expected, check_categorical=False
    )
    np.testing.assert_allclose([sample.outcome, sample.treatment], [frame["y"], frame["d"]])


def grouped(frame, thousands, decimal, **options):
    def spelled(value):
        return f"{value:,.2f}".translate({ord(","): thousands, ord("."): decimal})

    return frame.to_csv(index=False, float_format=spelled, **options)


TEXTS = {
    "plain": lambda f: f.to_csv(index=False),
    "row index": lambda f: f.to_csv(),
    "semicolons": lambda f: f.to_csv(index=False, sep=";", decimal=","),
    "tabs": lambda f: f.to_csv(index=False, sep="\t"),
    "whitespace": lambda f: f.to_csv(index=False, sep=" ", na_rep="NA").replace(" 0", "   0"),
    "thousands": lambda f: grouped(f, ",", "."),
    "german": lambda f: grouped(f, ".", ",", sep=";"),
    "french": lambda f: grouped(f, "\u202f", ",", sep=";"),
    "title": lambda f: "Table 1: y by d, 2026\n\n" + f.to_csv(index=False),
    "empty rows": lambda f: f.to_csv(index=False).replace("\n", "\n,,,,\n\n", 5),
    "spaces": lambda f: f.to_csv(index=False).replace(",", " , "),
    "capitals": lambda f: f.rename(columns=str.upper).to_csv(index=False),
    "dots": lambda f: f.to_csv(index=False, na_rep="."),
    "old mac": lambda f: f.to_csv(index=False, lineterminator="\r"),
    "yes and no": lambda f: f.assign(d=f["d"].map({1: "Yes", 0: "no"})).to_csv(index=False),
}


@pytest.mark.parametrize("text", TEXTS)
def test_delimited_text(frame, tmp_path, text):
    (tmp_path / "f.csv").write_bytes(TEXTS[text](frame).encode())
    assert_same(read(tmp_path / "f.csv"), frame)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_encodings_and_gzip(frame, tmp_path, encoding):
    (tmp_path / "f.csv.gz").write_bytes(gzip.compress(frame.to_csv(index=False).encode(encoding)))
    assert_same(read(tmp_path / "f.csv.gz"), frame)


WRITERS = {
    "parquet": lambda f, path: f.to_parquet(path),
    "xlsx": lambda f, path: f.to_excel(path, index=False, startrow=3, startcol=1, na_rep="NA"),
    "dta": lambda f, path: f.to_stata(path, write_index=False, version=118),
    "sav": pyreadstat.write_sav,
    "xpt": pyreadstat.write_xport,
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_other_formats(frame, tmp_path, suffix):
    WRITERS[suffix](frame, str(tmp_path / f"f.{suffix}"))
    assert_same(read(tmp_path / f"f.{suffix}"), frame)
    (tmp_path / f"damaged.{suffix}").write_bytes(b"no data here")
    with pytest.raises(InputError, match="Cannot read"):
        read(tmp_path / f"damaged.{suffix}")


@pytest.mark.parametrize("name", ["synthetic.rds", "synthetic.RData"])
def test_r_data(name):
    sample = read(Path(__file__).parent / "data" / name)
    np.testing.assert_allclose(sample.outcome, np.sin(np.arange(1, 41)).round(2))
    assert list(sample.treatment[:2]) == [0, 1] and list(sample.x.isna().sum()) == [0, 8, 1]


@pytest.mark.parametrize(
    "spelling", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d%b%Y", "%B %d, %Y"]
)
def test_dates_are_days(frame, tmp_path, spelling):
    dates = pd.date_range("2020-01-05", periods=60, freq="5D")
    frame.assign(c=dates.strftime(spelling)).to_csv(tmp_path / "f.csv", index=False)
    assert list(read(tmp_path / "f.csv").x["c"]) == list(range(18266, 18266 + 300, 5))


def test_ambiguous_dates_and_numbers_ask_unless_unused(frame, tmp_path):
    path = tmp_path / "f.csv"
    frame.assign(c=[f"0{1 + i % 9}/02/2020" for i in range(60)]).to_csv(path, index=False)
    with pytest.raises(InputError, match=r"'c'.*dayfirst"):
        read(path)
    assert np.ptp(read(path, dayfirst=True).x["c"]) == 8
    assert len(read(path, covariates=["a"])) == 60

    whole = frame.assign(y=range(60), a=1, c=[f"1.{100 + i**2 % 17}" for i in range(60)])
    whole.to_csv(path, index=False, sep=";")
    with pytest.raises(InputError, match=r"'c', 1\.100 .*decimal"):
        read(path)
    assert read(path, decimal=",").x["c"][0] == 1100


def test_a_numeric_column_is_never_read_as_categories(frame, tmp_path):
    path = tmp_path / "f.csv"
    for values in (frame["c"], np.arange(60) % 2, np.zeros(60)):
        frame.assign(c=[*values[:-2], "refused", "don't know"]).to_csv(path, index=False)
        with pytest.raises(InputError, match="'c' looks numeric"):
            read(path)
        assert read(path, missing=["refused", "don't know"]).x["c"].isna().sum() == 2


def test_missing_codes(frame, tmp_path):
    frame.assign(c=[-3, -1, *range(58)]).to_csv(path := tmp_path / "f.csv", index=False)
    assert read(path, missing=[-3]).x["c"].isna().sum() == 1
    sample = read(path, missing={"c": "negative"})
    assert list(sample.x.isna().sum()) == [7, 0, 2]


def test_a_ragged_row_is_refused(frame, tmp_path):
    (tmp_path / "f.csv").write_text(frame.to_csv(index=False) + "1,2,3\n")
    with pytest.raises(InputError, match="as many fields as the header"):
        read(tmp_path / "f.csv")


@pytest.mark.parametrize(
    ("suffix", "write"), [("dta", pyreadstat.write_dta), ("sav", pyreadstat.write_sav)]
)
def test_value_labels(frame, tmp_path, suffix, write):
    path, towns = str(tmp_path / f"f.{suffix}"), {1: "Zürich", 2: "Genève", 3: "St. Gallen"}
    coded = frame.assign(b=np.resize([1, 2, 3], 60), d=2 - frame["d"])
    write(coded, path, variable_value_labels={"b": towns, "d": {1: "Treatment", 2: "Control"}})
    assert_same(read(path), frame)
    write(coded, path, variable_value_labels={"b": towns, "d": {1: "Voucher", 2: "Waiting list"}})
    with pytest.raises(InputError, match=r"voucher, waiting list.*treated"):
        read(path)
    for treated in ("Voucher", 1):
        assert_same(read(path, treated=treated), frame)
    write(frame.assign(c=[-9, *range(59)]), path, variable_value_labels={"c": {-9: "Refused"}})
    with pytest.raises(InputError, match=r"\[-9\]"):
        read(path)


def test_special_missing_values(frame, tmp_path):
    stata, spss = str(tmp_path / "f.dta"), str(tmp_path / "f.sav")
    tagged = frame.assign(a=frame["a"].astype(object).fillna("a"))
    pyreadstat.write_dta(tagged, stata, missing_user_values={"a": ["a"]})
    pyreadstat.write_sav(frame.fillna(-99), spss, missing_ranges={"a": [-99]})
    assert_same(read(stata), frame)
    assert_same(read(spss), frame)


def test_ids_stay_as_written(frame, tmp_path):
    frame.assign(id=[str(10**19 + i // 2) for i in range(60)]).to_csv(
        tmp_path / "f.csv", index=False
    )
    assert read(tmp_path / "f.csv", cluster="id").n_clusters == 30


def test_a_study_file_with_a_wide_panel(frame, tmp_path):
    frame.drop(columns="y").assign(earn1=frame["y"], earn2=2 * frame["y"]).to_csv(
        tmp_path / "wide.csv", index=False
    )
    (tmp_path / "study.yaml").write_text(
        "path: wide.csv\nwide: [earn]\nperiod: quarter\noutcome: earn\ntreatment: d\n"
        "covariates: all\nsets: {few: [a, quarter]}\nstrata: {quarter: levels}\n"
    )
    study = file(study=str(tmp_path / "study.yaml"), sets={"one": ["b"]})
    assert study.sample.n_clusters == 60 and list(study.sets) == ["few", "one"]
    assert study.sample.schema.names == ["a", "b", "c", "quarter"]
    np.testing.assert_allclose(study.sample.outcome[study.sample.x["quarter"] == 2], 2 * frame["y"])


def test_a_study_file_runs_no_code(tmp_path):
    (tmp_path / "study.yaml").write_text(f"path: !!python/object/apply:os.mkdir ['{tmp_path}/ran']")
    with pytest.raises(InputError, match="Cannot read"):
        file(study=str(tmp_path / "study.yaml"))
    assert not (tmp_path / "ran").exists()
