import numpy as np
import pandas as pd
import pyreadstat
import pytest

from catebench import InputError, read
from catebench.data.columns import as_numbers
from catebench.files.formats import statistical
from catebench.files.layout import Layout
from catebench.files.loading import load_study
from catebench.files.reading import open_file


def test_special_missing_values(frame, tmp_path, load, assert_same):
    stata, spss = str(tmp_path / "f.dta"), str(tmp_path / "f.sav")
    tagged = frame.assign(a=frame["a"].astype(object).fillna("a"))
    pyreadstat.write_dta(tagged, stata, missing_user_values={"a": ["a"]})
    pyreadstat.write_sav(frame.fillna(-99), spss, missing_ranges={"a": [-99]})
    assert_same(load(stata), frame)
    assert_same(load(spss), frame)


def test_codes_in_integers_with_gaps_and_in_single_precision(tmp_path):
    stored = {"n": pd.array([-4, None, 300], "Int16"), "f": np.float32([99.9, 1.5, -1])}
    pd.DataFrame(stored).to_stata(tmp_path / "f.dta", write_index=False)
    found = read(tmp_path / "f.dta", missing=["negative", 99.9])
    assert found.fillna(0).to_dict("list") == {"n": [0, 0, 300], "f": [0, 1.5, 0]}


@pytest.mark.parametrize(
    ("suffix", "display", "stored", "days"),
    [
        ("dta", "%tdDD/NN/CCYY", 3654, 1),
        ("dta", "%td", 3_003_653, 3_000_000),
        ("dta", "%tc", 3654.5 * 86_400_000, 1.5),
        ("dta", "%tcHH:MM", 21_600_000, 0.25),
        ("sav", "EDATE10", 141_429 * 86_400, 1),
        ("sav", "DATETIME20", 72_141_428 * 86_400, 72_000_000),
        ("sav", "DTIME11", 2.5 * 86_400, 2.5),
        ("xpt", "DATE9", 3654, 1),
        ("xpt", "DATETIME20", 3654.5 * 86_400, 1.5),
        ("xpt", "TIME8", 30 * 3600, 1.25),
    ],
)
def test_dates_and_durations_are_days(tmp_path, suffix, display, stored, days):
    write = getattr(pyreadstat, f"write_{suffix.replace('xpt', 'xport')}")
    path = str(tmp_path / f"f.{suffix}")
    write(pd.DataFrame({"t": [stored, np.nan], "n": 1}), path, variable_format={"t": display})
    np.testing.assert_equal(as_numbers(read(path)["t"], "date"), [days, np.nan])


def test_an_impossible_date_stops_only_a_run_that_uses_it(frame, tmp_path, load, assert_same):
    path = str(tmp_path / "f.sav")
    pyreadstat.write_sav(frame.assign(t=1e30, id=7), path, variable_format={"t": "DATETIME20"})
    assert_same(load(path), frame)
    assert "id" in load_study(path, outcome="y", treatment="d", covariates="a").frame
    with pytest.raises(InputError, match=r"'t'.*1e\+30"):
        load(path, covariates="t")


@pytest.mark.parametrize(
    ("encoding", "towns", "declared"),
    [
        ("utf-8", ["Zürich", "北京", "Łódź"], None),
        ("cp1252", ["Zürich", "Café", "€"], None),
        ("cp1251", ["Омск", "Уфа", "Тула"], "cp1251"),
    ],
)
def test_text_in_old_stata_files(tmp_path, encoding, towns, declared):
    raw = [town.encode(encoding).decode("latin-1") for town in towns]
    stored = pd.DataFrame({"text": raw, "coded": pd.Categorical(raw, raw)})
    stored.to_stata(path := tmp_path / "f.dta", version=114, variable_labels={"text": raw[0]})
    found = read(path, encoding=declared)
    assert list(found["text"]) == list(found["coded"]) == towns
    table = open_file(path, Layout(encoding=declared)).read(["text"], [])
    assert table.variable_labels == {"text": towns[0]}


def test_text_that_stata_cut_within_a_character(tmp_path):
    cut = "北京市".encode("gbk")[:-1].decode("latin-1")
    stored = pd.DataFrame({"text": [cut], "coded": pd.Categorical([cut])})
    stored.to_stata(path := tmp_path / "f.dta", write_index=False, variable_labels={"text": cut})
    table = open_file(path, Layout(encoding="gbk")).read(["text", "coded"], [])
    found = table.columns["text"][0], table.value_labels["coded"][0], table.variable_labels["text"]
    assert found == ("北京",) * 3


def test_a_wrong_encoding_names_the_key(frame, tmp_path, load):
    frame.to_stata(tmp_path / "f.dta", version=114)
    with pytest.raises(InputError, match=r"Set (data\.)?encoding"):
        load(tmp_path / "f.dta", encoding="utf-8")


@pytest.mark.parametrize("name", ["f.sav", "f.zsav"])
def test_a_file_read_in_parts(frame, tmp_path, monkeypatch, load, assert_same, name):
    monkeypatch.setattr(statistical, "PART_ROWS", 1)
    path, stored = str(tmp_path / name), frame.astype({"c": str})
    pyreadstat.write_sav(stored, path, compress="z" in name, row_compress="z" not in name)
    assert_same(load(path), frame)
