import pytest
from hypothesis import given
from hypothesis import strategies as st

from catebench import InputError, read
from catebench.files.encoding import encoding_of


@given(
    st.lists(
        st.text(st.characters(min_codepoint=128, codec="utf-8"), min_size=1, max_size=4), min_size=1
    )
)
def test_valid_utf_8_is_utf_8(words):
    assert encoding_of("".join(f"0.5,1,{word}\n" for word in words).encode()) == "utf_8"


@pytest.mark.parametrize("declared", [None, "utf-8", "no such one"])
def test_an_error_names_the_key(tmp_path, declared):
    (path := tmp_path / "f.csv").write_bytes("x,town\n1,東京、港\n".encode("shift_jis"))
    with pytest.raises(InputError) as caught:
        read(path, encoding=declared)
    assert "data.encoding" in caught.value.args[0]
    assert list(read(path, encoding="shift_jis")["town"]) == ["東京、港"]
