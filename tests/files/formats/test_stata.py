import struct

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from catebench import InputError, read
from catebench.files.formats import stata


@pytest.mark.parametrize("version", [117, 118, 119])
def test_parts_hold_what_another_reader_finds(tmp_path, monkeypatch, version):
    rng, path = np.random.default_rng(version), tmp_path / "f.dta"
    stored = {kind: rng.integers(-99, 99, 50) for kind in ["Int8", "Int16", "Int32", "float32"]}
    frame = pd.DataFrame({f"a{kind}": pd.array(v, kind) for kind, v in stored.items()})
    frame = frame.mask(rng.random(frame.shape) < 0.2)
    frame["town"], frame["text"] = rng.choice(["Köln", "Bern", "Åre " * 600 + "."], (2, 50))
    frame["town"] = frame["town"].str[:3]
    frame.to_stata(path, version=version, write_index=False)
    monkeypatch.setattr(stata, "PART_BYTES", 2000)
    assert len(list(stata.stata_parts(path, ["text"], 50))) > 2

    found, numbers = read(path), list(frame)[:4]
    other = pyreadstat.read_dta(str(path), usecols=numbers)[0]
    np.testing.assert_equal(found[numbers].to_numpy(float), other.to_numpy(float))
    assert found[["town", "text"]].to_dict("list") == frame[["town", "text"]].to_dict("list")


def test_a_file_that_claims_utf_8_and_holds_windows_text(tmp_path):
    frame = pd.DataFrame({"città": ["5 #", "6 #"], "note": ["#" + "x" * 3000, "y"]})
    frame.to_stata(path := tmp_path / "f.dta", version=118, write_index=False)
    path.write_bytes(path.read_bytes().replace(b"5 #", b"a \x80").replace(b"#xx", b"\x80xx"))
    found = read(path)
    assert (list(found["città"]), found["note"][0][:2]) == (["a €", "6 #"], "€x")


def test_the_missing_double_of_stata_5(tmp_path):
    header = struct.pack("<4BHI32s18s", 105, 2, 1, 0, 1, 2, b"", b"")
    column = struct.pack("<c9s4x12s9s32s3x", b"d", b"wage", b"%9.0g", b"", b"")
    (tmp_path / "f.dta").write_bytes(header + column + struct.pack("<2d", 1.5, 2.0**333))
    np.testing.assert_equal(read(tmp_path / "f.dta")["wage"].to_numpy(), [1.5, np.nan])


@pytest.mark.parametrize("version", [114, 118])
def test_a_file_that_was_cut_short_is_refused(frame, tmp_path, version):
    frame.astype({"c": str}).to_stata(path := tmp_path / "f.dta", version=version)
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(InputError, match=r"Cannot read .*f\.dta"):
        read(path)
