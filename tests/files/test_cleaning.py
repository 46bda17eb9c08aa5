import numpy as np
import pandas as pd
import pytest

from catebench import InputError, read


def test_ambiguous_dates_and_numbers_ask_unless_unused(frame, tmp_path, load):
    path = tmp_path / "f.csv"
    frame.assign(c=[f"0{1 + i % 9}/02/2020" for i in range(60)]).to_csv(path, index=False)
    with pytest.raises(InputError, match=r"'c'.*dayfirst"):
        load(path)
    assert np.ptp(load(path, dayfirst=True).x["c"]) == 8
    assert len(load(path, covariates=["a"])) == 60

    whole = frame.assign(y=range(60), a=1, c=[f"1.{100 + i**2 % 17}" for i in range(60)])
    whole.to_csv(path, index=False, sep=";")
    with pytest.raises(InputError, match=r"'c', 1\.100 .*decimal"):
        load(path)
    assert load(path, decimal=",").x["c"][0] == 1100


def test_a_numeric_column_is_never_read_as_categories(frame, tmp_path, load):
    path = tmp_path / "f.csv"
    for values in (frame["c"], np.arange(60) % 2, np.zeros(60)):
        frame.assign(c=[*values[:-2], "refused", "don't know"]).to_csv(path, index=False)
        with pytest.raises(InputError, match="'c' looks numeric"):
            load(path)
        assert load(path, missing=["refused", "don't know"]).x["c"].isna().sum() == 2


def test_ids_stay_as_written(frame, tmp_path, load):
    frame.assign(id=[str(10**19 + i // 2) for i in range(60)]).to_csv(
        tmp_path / "f.csv", index=False
    )
    assert load(tmp_path / "f.csv", cluster="id", skip_checks="all").n_clusters == 30


def test_blocks_stay_as_written_and_keep_a_code_for_the_whole_file(tmp_path):
    (tmp_path / "f.csv").write_text("site,wave,x\n007,-9,-9\n7,1,2\n")
    found = read(tmp_path / "f.csv", blocks=["site", "wave"], missing=[-9]).fillna(0)
    assert found.to_dict("list") == {"site": ["007", "7"], "wave": ["-9", "1"], "x": [0, 2]}


def test_a_stored_category_of_ids_or_dates_is_no_category(frame, load):
    names = frame.assign(c=pd.Categorical([f"person {row}" for row in range(60)]))
    with pytest.raises(InputError, match="'c' has 60 levels in 60 rows"):
        load(names)
    assert load(names, categorical="c").schema.levels[2] == 60
    days = pd.date_range("1970-01-01", periods=60).astype(str)
    repeated = pd.concat([frame.assign(c=pd.Categorical(days))] * 3)
    assert list(load(repeated).x["c"][:60]) == list(range(60))


def test_declared_categories_are_in_the_order_of_their_codes(frame, tmp_path, load):
    coded = frame.assign(c=np.resize([10, 2, -4, 1], 60))
    coded.to_csv(tmp_path / "f.csv", index=False)
    for source in (coded, tmp_path / "f.csv"):
        sample = load(source, categorical="c", missing={"c": "negative"})
        assert list(sample.x["c"].cat.categories) == ["1", "2", "10"]


def test_an_unused_column_cannot_put_the_decimal_mark_in_doubt(frame, tmp_path, load):
    frame.assign(c=["1.234", "2.500"] * 30, answers="1,2").to_csv(tmp_path / "f.csv", index=False)
    assert list(load(tmp_path / "f.csv").x["c"][:2]) == [1.234, 2.5]
