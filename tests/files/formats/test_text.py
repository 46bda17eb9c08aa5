import gzip
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from catebench import InputError, read
from catebench.files.formats import text
from catebench.files.layout import Layout
from catebench.files.loading import load_study
from catebench.files.reading import open_file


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
def test_delimited_text(frame, tmp_path, text, load, assert_same):
    (tmp_path / "f.csv").write_bytes(TEXTS[text](frame).encode())
    assert_same(load(tmp_path / "f.csv"), frame)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_encodings_and_gzip(frame, tmp_path, encoding, load, assert_same):
    (tmp_path / "f.csv.gz").write_bytes(gzip.compress(frame.to_csv(index=False).encode(encoding)))
    assert_same(load(tmp_path / "f.csv.gz"), frame)


def test_a_ragged_row_is_refused(frame, tmp_path, load):
    (tmp_path / "f.csv").write_text(frame.to_csv(index=False) + "1,2,3\n")
    with pytest.raises(InputError, match="as many fields as the header"):
        load(tmp_path / "f.csv")


@pytest.mark.parametrize(
    "spelled", ["plain", "semicolons", "tabs", "whitespace", "german", "title"]
)
def test_the_header_is_found_without_a_known_name(frame, tmp_path, spelled):
    (tmp_path / "f.csv").write_bytes(TEXTS[spelled](frame).encode())
    pd.testing.assert_frame_equal(read(tmp_path / "f.csv"), frame, check_dtype=False)


@given(notes=st.lists(st.text('x,"\n é'), min_size=2, max_size=12), block=st.integers(1, 60))
def test_blocks_can_end_anywhere(tmp_path_factory, notes, block):
    path = tmp_path_factory.getbasetemp() / "blocks.csv"
    frame = pd.DataFrame(
        {"y": np.arange(len(notes)) / 4, "note": [f"a{n}z" for n in notes], "d": 1.0}
    )
    frame.to_csv(path, index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "BLOCK_BYTES", block)
        found = open_file(path, Layout(("y", "d"))).read(["y", "note", "d"], []).columns
    assert {name: list(column) for name, column in found.items()} == frame.to_dict("list")


def test_a_late_block_can_change_what_a_column_is(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 20)
    lines = ["n;code;sum", *["7;007;1,5"] * 30, "1.234;Zürich;2.000,5"]
    (tmp_path / "f.csv").write_bytes("\n".join(lines).encode("cp1252"))
    found = read(tmp_path / "f.csv").iloc[[0, -1]].to_dict("list")
    assert found == {"n": [7, 1234], "code": ["007", "Zürich"], "sum": [1.5, 2000.5]}


def test_a_row_that_is_empty_only_in_the_columns_in_use_keeps_its_place(tmp_path):
    (tmp_path / "f.csv").write_text("x,other\n1,a\n,b\nNA,NA\n,\nx,other\n2,c\n")
    np.testing.assert_equal(
        read(tmp_path / "f.csv", covariates="x")["x"].to_numpy(), [1, np.nan, np.nan, 2]
    )


def test_a_quote_that_is_never_closed_swallows_no_rows(tmp_path):
    (tmp_path / "f.csv").write_text('x,size\n1,5" disk\n2,"big\n3,small\n')
    with pytest.raises(InputError, match="never closed"):
        read(tmp_path / "f.csv")


def test_an_unused_column_of_a_large_file_takes_no_memory(frame, tmp_path):
    rows = frame.assign(note="prose " * 300).to_csv(index=False).partition("\n")
    (path := tmp_path / "f.csv").write_bytes((rows[0] + "\n" + rows[2] * 400).encode())
    read(frame)  # Imports are not to be counted.
    arrow = pa.total_allocated_bytes()
    tracemalloc.start()
    study = load_study(path, outcome="y", treatment="d", covariates=["a", "b"])
    peak = tracemalloc.get_traced_memory()[1] + pa.total_allocated_bytes() - arrow
    tracemalloc.stop()
    assert list(study.frame) == ["a", "b", "d", "y"] and len(study.frame) == 24_000
    assert peak < path.stat().st_size / 3
