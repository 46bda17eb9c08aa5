import pyreadstat
import pytest

from catebench import InputError

WRITERS = {
    "parquet": lambda f, path: f.to_parquet(path),
    "xlsx": lambda f, path: f.to_excel(path, index=False, startrow=3, startcol=1, na_rep="NA"),
    "dta": lambda f, path: f.to_stata(path, write_index=False, version=118),
    "sav": pyreadstat.write_sav,
    "xpt": pyreadstat.write_xport,
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_other_formats(frame, tmp_path, suffix, load, assert_same):
    WRITERS[suffix](frame, str(tmp_path / f"f.{suffix}"))
    assert_same(load(tmp_path / f"f.{suffix}"), frame)
    (tmp_path / f"damaged.{suffix}").write_bytes(b"no data here")
    with pytest.raises(InputError, match="Cannot read"):
        load(tmp_path / f"damaged.{suffix}")
